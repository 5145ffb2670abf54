import type { Account } from '../model/report.js';
import { grid, type Section, section, text } from './blocks.js';

export const services = (account: Account): Section | null =>
  account.services.length === 0
    ? null
    : section(
        'Hosts and services',
        text(
          'Scans found these ports open. An open port is not a finding.',
          account.services.some(({ name, guessed }) => name && guessed) &&
            'A name with a question mark is only the usual one for that port.',
        ),
        grid(
          ['Host', 'Port', 'Service', 'Software'],
          account.services.map(({ host, port, protocol, name, guessed, software }) => [
            { code: host },
            `${port}/${protocol}`,
            name ? `${name}${guessed ? '?' : ''}` : '',
            software ?? '',
          ]),
        ),
      );
