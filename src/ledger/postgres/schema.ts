// The tables and functions of the `remit` schema. Gates only read the tables. They write through
// the functions, which append, and which never change a record or remove one that a checkpoint covers.
//
// A role reads a ledger once it has shown that ledger's write key, and each change must prove the
// key again. So a role alone can write nothing.
import { refusalWhere } from '../store.js';

const TABLES = `
  CREATE TABLE remit.ledgers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE,
    size bigint NOT NULL DEFAULT 0, frontier bytea NOT NULL DEFAULT '',
    last text NOT NULL DEFAULT '', time bigint NOT NULL DEFAULT 0) WITH (fillfactor = 20);
  CREATE TABLE remit.records (
    ledger integer, idx bigint, leaf text NOT NULL, control boolean NOT NULL, filed text,
    PRIMARY KEY (ledger, idx));
  CREATE INDEX control_records ON remit.records (ledger, idx) WHERE control;
  CREATE INDEX filed_records ON remit.records (ledger, filed, idx) WHERE filed IS NOT NULL;
  CREATE TABLE remit.checkpoints (
    ledger integer, size bigint, note text NOT NULL, PRIMARY KEY (ledger, size));
  CREATE TABLE remit.meters (
    ledger integer, key text, value text NOT NULL, PRIMARY KEY (ledger, key)) WITH (fillfactor = 50);
  CREATE TABLE remit.items (
    ledger integer, idx bigint, seed bytea NOT NULL, sealed bytea NOT NULL,
    class text NOT NULL DEFAULT 'restricted', PRIMARY KEY (ledger, idx));
  ALTER TABLE remit.items ALTER sealed SET STORAGE EXTERNAL;`;

const AS_OWNER = 'SECURITY DEFINER SET search_path = pg_catalog, pg_temp';

const rowsOfOwnLedgers = (table: string, column = 'ledger'): string => `
  ALTER TABLE remit.${table} ENABLE ROW LEVEL SECURITY;
  CREATE POLICY own ON remit.${table} FOR SELECT USING (${column} IN (SELECT remit.own_ledgers()));`;

/** A table with row security and no policy shows nothing, whatever is granted. */
const ACCESS = `
  DROP FUNCTION IF EXISTS remit.create_ledger;
  CREATE TABLE remit.write_keys (ledger integer PRIMARY KEY, key bytea NOT NULL);
  CREATE TABLE remit.members (
    role regrole, ledger integer REFERENCES remit.write_keys ON DELETE CASCADE, PRIMARY KEY (role, ledger));
  CREATE TABLE remit.rejected (
    ledger integer NOT NULL, idx bigint NOT NULL, leaf text NOT NULL, at timestamptz NOT NULL DEFAULT now());
  ALTER TABLE remit.write_keys ENABLE ROW LEVEL SECURITY;
  ALTER TABLE remit.members ENABLE ROW LEVEL SECURITY;
  CREATE FUNCTION remit.own_ledgers() RETURNS SETOF integer LANGUAGE plpgsql STABLE ${AS_OWNER} AS $$
  BEGIN
    RETURN QUERY SELECT ledger FROM remit.members WHERE role = quote_ident(session_user)::regrole;
  END $$;
  ${rowsOfOwnLedgers('ledgers', 'id')}
  ${['records', 'checkpoints', 'meters', 'items', 'rejected'].map((table) => rowsOfOwnLedgers(table)).join('')}`;

/** All that a gate's role needs. `role` is a quoted identifier. */
export const grantsFor = (role: string): string => `
  GRANT USAGE ON SCHEMA remit TO ${role};
  GRANT SELECT ON ALL TABLES IN SCHEMA remit TO ${role};
  GRANT EXECUTE ON ALL ROUTINES IN SCHEMA remit TO ${role};`;

/**
 * A proof is the SHA-256 of the write key and this. It serves for one transaction, since other
 * sessions of the same role can read it in pg_stat_activity. A guess has its own hash in its place.
 */
const CHALLENGE = "txid_current() || ' ' || extract(epoch FROM now())";

const requireProof = (challenge: string, proof: string): string => `
  IF NOT EXISTS (SELECT FROM remit.write_keys WHERE ledger = mine
      AND encode(sha256(key || ${challenge}), 'hex') = ${proof}) THEN
    RAISE insufficient_privilege USING MESSAGE = 'only a holder of the engagement''s keys can write to its ledger';
  END IF;`;

/** A guess may be dated this long before it arrives, by the server's clock, and never after. */
const GUESS_AGE_MS = 1000;
const CLOCK = 'floor(extract(epoch FROM clock_timestamp()) * 1000)';

/** They hold no data, so each upgrade replaces them whole. */
export const FUNCTIONS = `
  CREATE OR REPLACE FUNCTION remit.enter(wanted text, shown bytea, start boolean) RETURNS integer
  LANGUAGE plpgsql ${AS_OWNER} AS $$
  DECLARE mine integer;
  BEGIN
    IF start THEN INSERT INTO remit.ledgers (name) VALUES (wanted) ON CONFLICT DO NOTHING; END IF;
    SELECT id INTO mine FROM remit.ledgers WHERE name = wanted;
    IF NOT FOUND THEN RETURN NULL; END IF;
    INSERT INTO remit.write_keys VALUES (mine, shown) ON CONFLICT DO NOTHING;
    IF NOT EXISTS (SELECT FROM remit.write_keys WHERE ledger = mine AND sha256(key) = sha256(shown)) THEN
      RAISE 'the database has another write key for this ledger. Its owner frees it with: DELETE FROM remit.write_keys WHERE ledger = %', mine;
    END IF;
    INSERT INTO remit.members VALUES (quote_ident(session_user)::regrole, mine) ON CONFLICT DO NOTHING;
    RETURN mine;
  END $$;

  CREATE OR REPLACE FUNCTION remit.has_engagement(engagement text, besides text) RETURNS boolean
  LANGUAGE sql ${AS_OWNER} AS $$
    SELECT EXISTS (SELECT FROM remit.ledgers JOIN remit.records ON ledger = id
      WHERE name <> besides AND filed = 'authorization'
        AND strpos(leaf, '"engagement_id":' || to_json(engagement)) > 0)
  $$;

  CREATE OR REPLACE FUNCTION remit.take_turn(mine integer, intent jsonb) RETURNS json
  LANGUAGE plpgsql ${AS_OWNER} AS $$
  DECLARE head remit.ledgers;
  BEGIN
    -- The queue forms at a row that never changes. At one that does, each commit starts a scramble.
    PERFORM FROM remit.write_keys WHERE ledger = mine AND ledger IN (SELECT remit.own_ledgers())
      FOR NO KEY UPDATE;
    IF NOT FOUND THEN RAISE insufficient_privilege USING MESSAGE = 'this role has no such ledger'; END IF;
    SELECT * INTO STRICT head FROM remit.ledgers WHERE id = mine FOR UPDATE;
    head.size := greatest(head.size, (SELECT max(idx) + 1 FROM remit.records WHERE ledger = mine));
    RETURN json_build_object(
      'challenge', ${CHALLENGE},
      'now', ${CLOCK},
      'head', json_build_array(head.size, encode(head.frontier, 'base64'), head.last, head.time),
      'control', (SELECT json_agg(json_build_array(idx, leaf, control, filed) ORDER BY idx)
        FROM remit.records WHERE ledger = mine AND control AND idx >= (intent->>'from')::bigint),
      'meters', (SELECT json_agg(json_build_array(key, value)) FROM remit.meters
        WHERE ledger = mine AND key = ANY (ARRAY(SELECT jsonb_array_elements_text(intent->'meters')))),
      'census', CASE WHEN (intent->>'census')::boolean THEN
        (SELECT json_agg(json_build_array(class, total)) FROM
          (SELECT class, count(*) AS total FROM remit.items WHERE ledger = mine GROUP BY class) counts)
      END);
  END $$;

  CREATE OR REPLACE FUNCTION remit.apply(mine integer, change jsonb) RETURNS void
  LANGUAGE plpgsql ${AS_OWNER} AS $$
  BEGIN
    ${requireProof(`convert_to(${CHALLENGE}, 'UTF8')`, "change->>'proof'")}
    PERFORM remit.write(mine, change);
  END $$;

  -- Applies a change if the ledger is free, and is just as the change expected to find it.
  CREATE OR REPLACE FUNCTION remit.apply_if(mine integer, given text, proof text) RETURNS boolean
  LANGUAGE plpgsql ${AS_OWNER} AS $$
  DECLARE change jsonb := given; expected jsonb := change->'expected'; head remit.ledgers;
  BEGIN
    ${requireProof("sha256(convert_to(given, 'UTF8'))", 'proof')}
    SELECT ledgers.* INTO head FROM remit.write_keys JOIN remit.ledgers ON id = ledger
      WHERE id = mine AND id IN (SELECT remit.own_ledgers()) FOR NO KEY UPDATE SKIP LOCKED;
    IF (head.size = (expected->'head'->>0)::bigint
      AND head.frontier = decode(expected->'head'->>1, 'base64')
      AND head.last = expected->'head'->>2 AND head.time = (expected->'head'->>3)::bigint
      AND ${CLOCK} - (expected->>'now')::bigint BETWEEN 0 AND ${GUESS_AGE_MS}
      AND coalesce((SELECT max(idx) FROM remit.records WHERE ledger = mine), -1) < head.size
      AND NOT EXISTS (SELECT FROM jsonb_array_elements(expected->'meters') entry WHERE entry->>1 <>
        coalesce((SELECT value FROM remit.meters WHERE ledger = mine AND key = entry->>0), ''))
    ) IS NOT TRUE THEN RETURN false; END IF;
    PERFORM remit.write(mine, change);
    RETURN true;
  END $$;

  -- A guess has a transaction of its own. The caller's may have taken its snapshot before the whole
  -- call had arrived, and would keep the lock until the caller's next message, with no time limit.
  CREATE OR REPLACE PROCEDURE remit.commit_if(
    mine integer, given text, proof text, durable boolean, INOUT applied boolean)
  LANGUAGE plpgsql AS $$
  BEGIN
    COMMIT;
    SET LOCAL TRANSACTION ISOLATION LEVEL READ COMMITTED;
    PERFORM set_config('synchronous_commit', CASE WHEN durable
      THEN replace(current_setting('synchronous_commit'), 'off', 'on') ELSE 'off' END, true);
    applied := remit.apply_if(mine, given, proof);
    COMMIT;
  END $$;

  -- It has only its caller's rights, so it writes for apply and apply_if, and for no gate.
  CREATE OR REPLACE FUNCTION remit.write(mine integer, change jsonb) RETURNS void
  LANGUAGE plpgsql AS $$
  DECLARE count bigint := jsonb_array_length(change->'rows');
    first bigint := change->>'rejectFrom';
  BEGIN
    IF first IS NOT NULL THEN
      IF EXISTS (SELECT FROM remit.checkpoints WHERE ledger = mine AND size > first) THEN
        RAISE 'a checkpoint covers the records that were to be set aside';
      END IF;
      WITH gone AS (DELETE FROM remit.records WHERE ledger = mine AND idx >= first RETURNING idx, leaf)
        INSERT INTO remit.rejected SELECT mine, idx, leaf FROM gone;
      DELETE FROM remit.items WHERE ledger = mine AND idx >= first;
      UPDATE remit.ledgers SET size = least(size, first) WHERE id = mine;
    END IF;
    IF count > 0 THEN
      UPDATE remit.ledgers SET size = size + count, frontier = decode(change->'head'->>1, 'base64'),
          last = change->'head'->>2, time = (change->'head'->>3)::bigint
        WHERE id = mine AND size + count = (change->'head'->>0)::bigint
          AND NOT EXISTS (SELECT FROM jsonb_array_elements(change->'rows') WITH ORDINALITY r(entry, place)
            WHERE (entry->>0)::bigint <> size + place - 1);
      IF NOT FOUND THEN RAISE 'the records do not follow on from the last one'; END IF;
      INSERT INTO remit.records
        SELECT mine, (entry->>0)::bigint, entry->>1, (entry->>2)::boolean, entry->>3
        FROM jsonb_array_elements(change->'rows') entry;
    END IF;
    IF change ? 'destroy' THEN
      DELETE FROM remit.items WHERE ledger = mine AND
        idx IN (SELECT jsonb_array_elements_text(change->'destroy'->'items')::bigint);
      DELETE FROM remit.items WHERE ledger = mine AND
        class IN (SELECT jsonb_array_elements_text(change->'destroy'->'classes'));
    END IF;
    IF change ? 'items' THEN
      INSERT INTO remit.items (ledger, idx, seed, sealed)
        SELECT mine, (entry->>0)::bigint, decode(entry->>1, 'base64'), decode(entry->>2, 'base64')
        FROM jsonb_array_elements(change->'items') entry;
    END IF;
    IF change ? 'resealed' THEN
      UPDATE remit.items SET seed = decode(entry->>1, 'base64'), sealed = decode(entry->>2, 'base64')
        FROM jsonb_array_elements(change->'resealed') entry
        WHERE ledger = mine AND idx = (entry->>0)::bigint;
    END IF;
    IF change ? 'classes' THEN
      UPDATE remit.items SET class = entry->>1 FROM jsonb_array_elements(change->'classes') entry
        WHERE ledger = mine AND idx = (entry->>0)::bigint;
    END IF;
    IF change ? 'checkpoint' THEN
      INSERT INTO remit.checkpoints
        VALUES (mine, (change->'checkpoint'->>'size')::bigint, change->'checkpoint'->>'note')
        ON CONFLICT DO NOTHING;
    END IF;
    IF change ? 'checkpoints' THEN
      INSERT INTO remit.checkpoints SELECT mine, (entry->>'size')::bigint, entry->>'note'
        FROM jsonb_array_elements(change->'checkpoints') entry ON CONFLICT DO NOTHING;
    END IF;
    IF change ? 'meters' THEN
      INSERT INTO remit.meters SELECT mine, entry->>0, entry->>1
        FROM jsonb_array_elements(change->'meters') entry WHERE entry->>1 <> ''
        ON CONFLICT (ledger, key) DO UPDATE SET value = excluded.value;
      DELETE FROM remit.meters WHERE ledger = mine AND key = ANY (ARRAY(
        SELECT entry->>0 FROM jsonb_array_elements(change->'meters') entry WHERE entry->>1 = ''));
    END IF;
    IF change ? 'announce' THEN PERFORM pg_notify('remit_' || mine, ''); END IF;
  END $$;

  REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA remit FROM PUBLIC;
  DO $$
  DECLARE gate regrole;
  BEGIN
    FOR gate IN SELECT grantee FROM pg_proc, aclexplode(proacl) WHERE oid = 'remit.apply'::regproc LOOP
      EXECUTE format('${grantsFor('%1$s')}', gate);
    END LOOP;
  END $$;`;

const REFUSALS = `
  CREATE INDEX refusals ON remit.records (ledger, idx) WHERE ${refusalWhere('strpos')};`;

/** Each takes the schema from one version to the next. */
export const MIGRATIONS: readonly string[] = [TABLES, ACCESS, REFUSALS];
