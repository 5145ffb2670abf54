// Reads and adds items of evidence.

import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { DamagedItem } from '../../ledger/packs.js';
import { type Content, packContent, unpackContent } from '../../records/content.js';
import type { DecisionEvent, LedgerRecord } from '../../records/events.js';
import type { CaptureEvent, EvidenceClass, EvidenceEvent } from '../../records/evidence-events.js';

export type ItemRecord = LedgerRecord<CaptureEvent | EvidenceEvent>;

export interface Evidence {
  readonly id: number;
  readonly record: ItemRecord;
  readonly class: EvidenceClass;
  /** The decision that allowed it, where it came from one request or connection. */
  readonly decision: LedgerRecord<DecisionEvent> | null;
  /** Null once it is destroyed, and while it is locked. */
  readonly content: Content | null;
  /** It is still stored, and past its date. */
  readonly locked: boolean;
  /** Why it cannot be read, though it is stored. Only `look` gives such an item. */
  readonly damage?: DamagedItem | undefined;
}

/** For an item with no content. */
export const absenceOf = ({ damage, locked }: Evidence): string =>
  damage ? '(damaged)' : locked ? '(locked)' : '(destroyed)';

export class Vault {
  readonly ledger: Ledger;
  readonly #classes: Map<number, EvidenceClass>;

  private constructor(ledger: Ledger, classes: Map<number, EvidenceClass>) {
    this.ledger = ledger;
    this.#classes = classes;
  }

  static async open(ledger: Ledger): Promise<Vault> {
    const classes = new Map<number, EvidenceClass>();
    for (const record of await ledger.recordsOfType('evidence', 'classification')) {
      classes.set(record.type === 'evidence' ? record.index : record.item, record.class);
    }
    return new Vault(ledger, classes);
  }

  /** What nobody has classified is restricted. */
  classOf(id: number): EvidenceClass {
    return this.#classes.get(id) ?? 'restricted';
  }

  async get(id: number): Promise<Evidence> {
    const item = await this.look(id);
    if (item.damage) throw item.damage;
    return item;
  }

  /** For a list or a search, which one damaged item must not end. */
  async look(id: number): Promise<Evidence> {
    const { ledger } = this;
    const record = await ledger.recordAt(id);
    if (record?.type !== 'capture' && record?.type !== 'evidence') {
      throw new InputError(
        `There is no evidence ${id}. "remit evidence list" shows what there is.`,
      );
    }
    const source = record.of === undefined ? null : await ledger.recordAt(record.of);
    const decision = source?.type === 'decision' ? source : null;
    const about = { id, record, class: this.classOf(id), decision };
    try {
      const bytes = await ledger.attachment(id);
      if (bytes && ledger.keys.digestOfBytes(id, bytes) !== record.digest) {
        throw new DamagedItem(
          `Evidence ${id} does not match the digest in its record, so it was altered. Restore the engagement from a backup.`,
        );
      }
      const locked = !bytes && (await ledger.classOf(id)) !== null;
      return { content: bytes && unpackContent(bytes), locked, ...about };
    } catch (damage) {
      if (damage instanceof DamagedItem) return { content: null, locked: false, damage, ...about };
      throw damage;
    }
  }

  /** Gives the new item's ID. */
  async add(
    content: Content,
    about: Pick<EvidenceEvent, 'class' | 'of' | 'host' | 'redacts'>,
  ): Promise<number> {
    const bytes = packContent(content);
    const id = await this.ledger.write((tx) => {
      this.#requireLiving(about.class);
      const digest = this.ledger.keys.digestOfBytes(tx.next, bytes);
      return tx.append({ type: 'evidence', kind: content.kind, ...about, digest }, bytes);
    });
    this.#classes.set(id, about.class);
    return id;
  }

  async classify(id: number, to: EvidenceClass): Promise<void> {
    const event = { type: 'classification', item: id, class: to } as const;
    await this.ledger.separate([id]);
    await this.ledger.write((tx) => {
      this.#requireLiving(this.classOf(id));
      this.#requireLiving(to);
      tx.append(event);
    });
    this.#classes.set(id, to);
  }

  #requireLiving(wanted: EvidenceClass): void {
    if (!this.ledger.locked.some((due) => due === wanted)) return;
    throw new InputError(
      `The time for ${wanted} evidence is over, so nothing was changed. "remit status" shows the dates.`,
    );
  }
}
