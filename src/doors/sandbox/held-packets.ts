// All that a tool sends, as the keeper sees it. It sorts what is the sandbox's own from what the gate
// must judge, and holds that until the gate has.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { OwnSockets } from './own-sockets.js';
import { endsOf, isSyn, readIp } from './packet.js';
import { CAPTURES, isHousekeeping, isKernelSyn } from './packet-kinds.js';
import { MAX_HELD, PacketQueue } from './packet-queue.js';
import {
  type Attempt,
  batched,
  type FromKeeper,
  MARKS,
  type PacketVerdict,
  type SentPacket,
} from './protocol.js';
import type { Senders } from './senders.js';
import { Wire } from './wire.js';

const LOOK_FOR_LOSS_MS = 500;
const LOOK_FOR_CAPTURE_MS = 1000;

export class HeldPackets {
  readonly wire = new Wire();
  readonly #queue = new PacketQueue();
  readonly own = new OwnSockets();
  readonly #senders: Senders;
  readonly #tell: (message: FromKeeper) => void;
  readonly #attempt = batched<Attempt>((attempts) => this.#tell({ type: 'attempts', attempts }));
  readonly #packet = batched<SentPacket>((packets) => this.#tell({ type: 'packets', packets }));
  /** How many the gate has yet to give a verdict on. */
  #held = 0;
  #seen = 0;
  #capturing = false;
  #overflowed = false;
  #lookingForLoss: NodeJS.Timeout | undefined;

  constructor(senders: Senders, tell: (message: FromKeeper) => void) {
    this.#senders = senders;
    this.#tell = tell;
    senders.ignoreOpenSockets();
    this.#queue.listen(
      (packets) =>
        senders.together(() => {
          for (const { id, bytes } of packets) this.#queued(id, bytes);
        }),
      () => {
        this.#overflowed = true;
      },
    );
    this.wire.listen((packets) =>
      senders.together(() => {
        for (const bytes of packets) this.#written(bytes);
      }),
    );
    setInterval(() => this.#lookForCapture(), LOOK_FOR_CAPTURE_MS);
  }

  /** An ID of null is for a frame, which the kernel does not hold. */
  release(id: number | null, verdict: PacketVerdict): void {
    this.#held--;
    if (id !== null) this.#queue.release(id, verdict === 'drop' ? null : MARKS[verdict]);
  }

  /** Resolves when the gate has been told of what a tool sent before it ended. */
  async flush(): Promise<void> {
    await this.#queue.caughtUp();
    for (let seen = -1; seen !== this.#seen; await nextTurn()) {
      seen = this.#seen;
      await nextTurn();
    }
    this.#lookForLoss();
  }

  /** A SYN that found no room is sent again. Other packets are not, so their loss is told. */
  #lookForLoss(): void {
    if (!this.#lookingForLoss) return;
    clearTimeout(this.#lookingForLoss);
    this.#lookingForLoss = undefined;
    if (this.wire.takeLoss() || this.#overflowed) this.#tell({ type: 'overflow' });
    this.#overflowed = false;
  }

  /** It is reported as a frame that holds no IP, once for each capture. */
  #lookForCapture(): void {
    const sender = this.#senders.ofRawSockets();
    const programs = sender.raw ? sender.programs.filter(({ name }) => CAPTURES.test(name)) : [];
    if (programs.length > 0 && !this.#capturing)
      this.#relay(null, Buffer.alloc(0), { ...sender, programs });
    this.#capturing = programs.length > 0;
  }

  #queued(id: number, bytes: Buffer): void {
    const packet = readIp(bytes);
    if (!packet) {
      this.#relay(id, bytes);
      return;
    }
    const ends = endsOf(packet);
    if (isHousekeeping(packet) || this.own.takes(ends)) {
      this.#queue.release(id, MARKS.own);
      return;
    }
    const sender = this.#senders.at(ends);
    if (isSyn(packet) && (!sender.raw || isKernelSyn(packet))) {
      const [address, port] = ends.to;
      this.#held++;
      this.#attempt({ id, address, port, sourcePort: ends.from[1], sender });
    } else this.#relay(id, bytes, sender);
  }

  #written(bytes: Buffer): void {
    const packet = readIp(bytes);
    if (packet && isHousekeeping(packet)) return;
    if (this.#held >= MAX_HELD) this.#overflowed = true;
    else this.#relay(null, bytes);
  }

  #relay(id: number | null, bytes: Buffer, sender = this.#senders.ofRawSockets()): void {
    if (!this.#lookingForLoss) {
      this.#overflowed = false;
      this.#lookingForLoss = setTimeout(() => this.#lookForLoss(), LOOK_FOR_LOSS_MS);
    }
    this.#seen++;
    if (++this.#held >= MAX_HELD) this.#overflowed = true;
    this.#packet({ id, bytes: bytes.toString('base64'), sender });
  }
}
