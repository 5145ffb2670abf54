// The ports that scans found open. They are no findings, and are kept as long as findings are.
import type { Ledger } from '../../ledger/ledger.js';
import { latestVersions } from './versions.js';

/** What a scanner says of a port. */
export interface ServiceInput {
  readonly name?: string | undefined;
  readonly software?: string | undefined;
  /** The name comes from the port's number alone. */
  readonly guessed?: boolean | undefined;
}

export interface Service extends ServiceInput {
  /** `app.acme.example:443/tcp`. */
  readonly id: string;
  readonly host: string;
  readonly port: number;
  readonly protocol: 'tcp' | 'udp';
  /** The item that holds the scanner's own account. */
  readonly evidence: number;
}

const byHost = new Intl.Collator('en', { numeric: true });

export const readServices = async (ledger: Ledger): Promise<Service[]> =>
  (await latestVersions<Service>(ledger, 'service')).sort(
    (a, b) => byHost.compare(a.host, b.host) || a.port - b.port,
  );

const detail = ({ software, guessed }: ServiceInput): number => (software ? 2 : guessed ? 0 : 1);

/** A quick scan does not replace what a version scan learnt. */
export const replaces = (next: ServiceInput, old: ServiceInput | undefined): boolean =>
  !old || detail(next) >= detail(old);
