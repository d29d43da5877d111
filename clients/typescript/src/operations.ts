// Made by `npm run generate` from the table in schemas/src/operations. Do not edit.
import type { Integer, RawJson } from "./json.ts";
import type { OperationInfo, PatchOperation, Payload, Refused, StateEnvelope } from "./types.ts";

export const PROBLEM_CODES = ["bad_request","unknown_route","unauthorized","forbidden","absent","conflict","fork","purged","foreign_cursor","outcome_unknown","too_large","overloaded","unavailable"] as const;
export type ProblemCode = (typeof PROBLEM_CODES)[number];

export type OperationName = keyof Inputs;

export interface Task<Raw extends boolean = false> {
  task_id: string;
  context_id: string;
  principal: string;
  direction: string;
  state: string;
  agent_id: string;
  artifact_cursor: Integer;
  push_callback: string;
  /** Unix seconds. */
  created_at: Integer;
  /** Unix seconds. */
  updated_at: Integer;
  /** Any JSON, such as the A2A task itself. It comes back byte for byte. */
  document?: Payload<Raw, unknown>;
}

export interface TaskEvent {
  task_id: string;
  seq: Integer;
  /** Unix seconds. */
  ts: Integer;
  kind: string;
  context_id: string;
  principal: string;
  agent_id: string;
  state: string;
  request_id: string;
  prev_hash: string;
  hash: string;
  /** How the hash was made: 1, the default, or 2. */
  digest_version?: Integer;
}

export interface Call {
  principal: string;
  seq: Integer;
  /** Unix seconds. */
  ts: Integer;
  server: string;
  tool: string;
  outcome: string;
  reason: string;
  tool_digest: string;
  pin_generation: Integer;
  request_id: string;
  prev_hash: string;
  hash: string;
}

export interface Inputs {
  "state.put": {
    /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
    key: string;
    seq: Integer;
    /** An envelope. It comes back byte for byte. */
    state: StateEnvelope | { state: unknown } | RawJson;
    /** Write only if the stored revision is this one. "" means that the record must be absent. */
    if_revision?: string;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "state.patch": {
    /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
    key: string;
    /** A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact. */
    patch: readonly PatchOperation[] | RawJson;
    /** The envelope that an absent key starts from. */
    initial?: StateEnvelope | { state: unknown } | RawJson;
    /** The default is the stored one plus 1. */
    seq?: Integer;
    /** Write only if the stored revision is this one. "" means that the record must be absent. */
    if_revision?: string;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "state.get": {
    /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
    key: string;
    /** Get the newest version with this seq. Null means the latest. */
    seq?: Integer | null;
    /** Get the version with this revision. Empty means the latest. */
    revision?: string | null;
    /** Get the version that stood at this time, by the store's clock. */
    as_of?: string | null;
    /** Leave the record out if it still has this revision. */
    unless_revision?: string | null;
  };
  "state.list": {
    /** Plain bytes. Empty lists every key. */
    prefix?: string;
    /** Also give each key's revision and envelope. */
    envelopes?: boolean;
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "state.browse": {
    /** Plain bytes. */
    prefix?: string;
    /** How many slashes below the prefix a folder ends. 2 from the top gives the scopes. */
    depth?: Integer;
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "state.delete": {
    /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
    key: string;
    /** Write only if the stored revision is this one. "" means that the record must be absent. */
    if_revision?: string;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "state.history": {
    /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
    key: string;
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "state.batch": {
    ops: Array<{
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      seq: Integer;
      /** An envelope. It comes back byte for byte. */
      state: StateEnvelope | { state: unknown } | RawJson;
      /** Write only if the stored revision is this one. "" means that the record must be absent. */
      if_revision?: string;
      /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
      request_id?: string;
      /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
      request_age_ms?: Integer;
      op: "put";
    } | {
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      /** A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact. */
      patch: readonly PatchOperation[] | RawJson;
      /** The envelope that an absent key starts from. */
      initial?: StateEnvelope | { state: unknown } | RawJson;
      /** The default is the stored one plus 1. */
      seq?: Integer;
      /** Write only if the stored revision is this one. "" means that the record must be absent. */
      if_revision?: string;
      /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
      request_id?: string;
      /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
      request_age_ms?: Integer;
      op: "patch";
    } | {
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      /** Get the newest version with this seq. Null means the latest. */
      seq?: Integer | null;
      /** Get the version with this revision. Empty means the latest. */
      revision?: string | null;
      /** Get the version that stood at this time, by the store's clock. */
      as_of?: string | null;
      /** Leave the record out if it still has this revision. */
      unless_revision?: string | null;
      op: "get";
    } | {
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      /** Write only if the stored revision is this one. "" means that the record must be absent. */
      if_revision?: string;
      /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
      request_id?: string;
      /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
      request_age_ms?: Integer;
      op: "delete";
    }>;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "state.commit": {
    ops: Array<{
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      seq: Integer;
      /** An envelope. It comes back byte for byte. */
      state: StateEnvelope | { state: unknown } | RawJson;
      /** Write only if the stored revision is this one. "" means that the record must be absent. */
      if_revision?: string;
      /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
      request_id?: string;
      /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
      request_age_ms?: Integer;
      op: "put";
    } | {
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      /** A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact. */
      patch: readonly PatchOperation[] | RawJson;
      /** The envelope that an absent key starts from. */
      initial?: StateEnvelope | { state: unknown } | RawJson;
      /** The default is the stored one plus 1. */
      seq?: Integer;
      /** Write only if the stored revision is this one. "" means that the record must be absent. */
      if_revision?: string;
      /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
      request_id?: string;
      /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
      request_age_ms?: Integer;
      op: "patch";
    } | {
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      /** Write only if the stored revision is this one. "" means that the record must be absent. */
      if_revision?: string;
      /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
      request_id?: string;
      /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
      request_age_ms?: Integer;
      op: "delete";
    }>;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "tasks.put": {
    task: {
      task_id: string;
      context_id?: string;
      principal?: string;
      direction?: string;
      state?: string;
      agent_id?: string;
      artifact_cursor?: Integer;
      push_callback?: string;
      /** Unix seconds. */
      created_at?: Integer;
      /** Unix seconds. */
      updated_at?: Integer;
      /** Any JSON, such as the A2A task itself. It comes back byte for byte. */
      document?: unknown;
    };
    /** Write only if the stored revision is this one. "" means that the record must be absent. */
    if_revision?: string;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "tasks.patch": {
    task_id: string;
    /** The fields to change. */
    task?: {
      task_id?: string;
      context_id?: string;
      principal?: string;
      direction?: string;
      state?: string;
      agent_id?: string;
      artifact_cursor?: Integer;
      push_callback?: string;
      /** Unix seconds. */
      created_at?: Integer;
      /** Unix seconds. */
      updated_at?: Integer;
      /** Any JSON, such as the A2A task itself. It comes back byte for byte. */
      document?: unknown;
    };
    /** A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact. */
    patch?: readonly PatchOperation[] | RawJson;
    /** Write only if the stored revision is this one. "" means that the record must be absent. */
    if_revision?: string;
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "tasks.get": {
    task_id: string;
    /** Get the version with this seq. Null means the latest. */
    seq?: Integer | null;
    /** Get the version that the one with this revision replaced. */
    before_revision?: string | null;
    /** Leave the record out if it still has this revision. */
    unless_revision?: string | null;
  };
  "tasks.list": {
    principal?: string | null;
    context_id?: string | null;
    state?: string | null;
    /** Unix seconds. That second is included. */
    updated_since?: Integer | null;
    /** Which come first: oldest or newest. */
    order?: "oldest" | "newest" | null;
    /** False leaves the documents out. */
    documents?: boolean;
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "events.append": {
    event: {
      task_id: string;
      seq: Integer;
      /** Unix seconds. */
      ts?: Integer;
      kind?: string;
      context_id?: string;
      principal?: string;
      agent_id?: string;
      state?: string;
      request_id?: string;
      prev_hash?: string;
      hash?: string;
      /** How the hash was made: 1, the default, or 2. */
      digest_version?: Integer;
    };
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "events.list": {
    task_id: string;
    /** Which come first: oldest or newest. */
    order?: "oldest" | "newest" | null;
    /** Begin at this seq, in that order. */
    from_seq?: Integer | null;
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "events.verify": {
    task_id: string;
  };
  "calls.append": {
    call: {
      principal: string;
      seq: Integer;
      /** Unix seconds. */
      ts?: Integer;
      server?: string;
      tool?: string;
      outcome?: string;
      reason?: string;
      tool_digest?: string;
      pin_generation?: Integer;
      request_id?: string;
      prev_hash?: string;
      hash?: string;
    };
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "calls.record": {
    call: {
      principal: string;
      /** Unix seconds. Without it, the store dates the call. */
      ts?: Integer;
      server?: string;
      tool?: string;
      outcome?: string;
      reason?: string;
      tool_digest?: string;
      pin_generation?: Integer;
      request_id?: string;
    };
    /** Unique to this write. A repeat with the same one gets the first answer, and stores nothing. */
    request_id?: string;
    /** On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late. */
    request_age_ms?: Integer;
  };
  "calls.list": {
    principal: string;
    /** Which come first: oldest or newest. */
    order?: "oldest" | "newest" | null;
    /** Begin at this seq, in that order. */
    from_seq?: Integer | null;
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "calls.principals": {
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "calls.verify": {
    principal: string;
  };
  "state.purge": {
    /** Whole segments: p/a1 does not reach p/a10. */
    prefix: string;
    /** Take only earlier versions and deleted keys, and count the keys that had any. */
    keep_latest?: boolean;
    /** Count, and take nothing. */
    dry_run?: boolean;
  };
  "tasks.purge": {
    /** Unix seconds. Only what is strictly older goes. */
    before: Integer;
    /** Also take old events that have no task. */
    orphans?: boolean;
    /** Count, and take nothing. */
    dry_run?: boolean;
  };
  "calls.purge": {
    /** Unix seconds. Only what is strictly older goes. */
    before: Integer;
    /** Count, and take nothing. */
    dry_run?: boolean;
  };
  "purges.list": {
    /** The most to return. Without it, everything. */
    limit?: Integer | null;
    /** Where to go on: the cursor of the page before. */
    cursor?: string | null;
  };
  "store.status": {
  };
  "store.rebuild": {
  };
}

export interface Outputs<Raw extends boolean = false> {
  "state.put": {
    ok: true;
    seq: Integer;
    /** An opaque string that changes with every write of a record. */
    revision: string;
  } | Refused;
  "state.patch": {
    ok: true;
    seq: Integer;
    /** An opaque string that changes with every write of a record. */
    revision: string;
  } | Refused;
  "state.get": {
    state: Payload<Raw, StateEnvelope> | null;
    /** "" when the key is absent. */
    revision: string;
    /** The record still has "unless_revision", and is left out. */
    unchanged?: true;
  };
  "state.list": {
    keys: Array<{
      /** 1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>. */
      key: string;
      seq: Integer;
      /** An opaque string that changes with every write of a record. */
      revision?: string;
      state?: Payload<Raw, StateEnvelope>;
    }>;
    /** Present only when more follow. */
    cursor?: string;
  };
  "state.browse": {
    entries: Array<{
      /** A key, or a folder with its last slash. */
      name: string;
      /** For a key. */
      seq?: Integer;
      /** For a folder: how many keys it holds. */
      keys?: Integer;
      /** Of the latest put. */
      time: string;
    }>;
    /** Present only when more follow. */
    cursor?: string;
  };
  "state.delete": {
    ok: true;
  } | Refused;
  "state.history": {
    versions: Array<{
      seq: Integer;
      /** An opaque string that changes with every write of a record. */
      revision: string;
      time: string;
      /** The name of the token that wrote it, or empty. */
      token: string;
      /** The version is a delete; seq is the one that it removed. */
      deleted?: boolean;
      /** The version's state is null. */
      tombstone?: boolean;
    }>;
    /** Keys of this kind hold credentials, and keep no history. */
    latest_only?: boolean;
    /** Present only when more follow. */
    cursor?: string;
  };
  "state.batch": {
    results: Array<{
      ok: true;
      seq: Integer;
      /** An opaque string that changes with every write of a record. */
      revision: string;
    } | {
      state: Payload<Raw, StateEnvelope> | null;
      /** "" when the key is absent. */
      revision: string;
      /** The record still has "unless_revision", and is left out. */
      unchanged?: true;
      ok: true;
    } | {
      ok: true;
    } | {
      ok: false;
      code: string;
      detail: string;
      /** For a conflict: the stored seq, or 0. */
      latest?: Integer;
      /** An opaque string that changes with every write of a record. */
      revision?: string;
    }>;
  };
  "state.commit": {
    ok: true;
    results: Array<{
      ok: true;
      seq: Integer;
      /** An opaque string that changes with every write of a record. */
      revision: string;
    } | {
      ok: true;
    }>;
  } | Refused;
  "tasks.put": {
    ok: true;
    /** Counts the task's versions from 1. */
    seq: Integer;
    /** An opaque string that changes with every write of a record. */
    revision: string;
  } | Refused;
  "tasks.patch": {
    ok: true;
    /** Counts the task's versions from 1. */
    seq: Integer;
    /** An opaque string that changes with every write of a record. */
    revision: string;
  } | Refused;
  "tasks.get": {
    task: Task<Raw> | null;
    /** "" when the task is absent. */
    revision: string;
    /** The record still has "unless_revision", and is left out. */
    unchanged?: true;
  };
  "tasks.list": {
    tasks: Array<Task<Raw>>;
    /** Matches on all pages. */
    total: Integer;
    /** Present only when more follow. */
    cursor?: string;
  };
  "events.append": {
    ok: true;
  };
  "events.list": {
    events: Array<TaskEvent>;
    /** Present only when more follow. */
    cursor?: string;
  };
  "events.verify": {
    ok: boolean;
    /** How many stored records were checked and found sound. */
    count: Integer;
    /** How many purged records were passed on the way. */
    purged?: Integer;
    /** How many times the chain began again at seq 1, after all of it was purged. */
    restarts?: Integer;
    /** Where the first break is. */
    seq?: Integer;
    kind?: "sequence_break" | "link_mismatch" | "digest_mismatch";
  };
  "calls.append": {
    ok: true;
  } | Refused;
  "calls.record": Call;
  "calls.list": {
    calls: Array<Call>;
    /** Present only when more follow. */
    cursor?: string;
  };
  "calls.principals": {
    principals: Array<string>;
    /** Present only when more follow. */
    cursor?: string;
  };
  "calls.verify": {
    ok: boolean;
    /** How many stored records were checked and found sound. */
    count: Integer;
    /** How many purged records were passed on the way. */
    purged?: Integer;
    /** How many times the chain began again at seq 1, after all of it was purged. */
    restarts?: Integer;
    /** Where the first break is. */
    seq?: Integer;
    kind?: "sequence_break" | "link_mismatch" | "digest_mismatch";
  };
  "state.purge": {
    purged: Integer;
  };
  "tasks.purge": {
    purged: Integer;
    orphans?: Integer;
  };
  "calls.purge": {
    purged: Integer;
  };
  "purges.list": {
    purges: Array<{
      time: string;
      token: string;
      kind: "state" | "history" | "tasks" | "calls";
      before?: Integer;
      count: Integer;
      orphans?: Integer;
      /** A retention rule made it. */
      retention?: boolean;
    }>;
    /** Present only when more follow. */
    cursor?: string;
  };
  "store.status": {
    store: string;
    members: Array<{
      id: string;
      address: string;
      format: Integer;
      /** False for a process of another format than the store's. */
      serving: boolean;
      roles: Array<string>;
    }>;
    partitions: Array<{
      partition: string;
      writer: string | null;
      projector: string | null;
      end: Integer | null;
      lag: Integer | null;
      log_bytes: Integer | null;
      view_bytes: Integer | null;
    }>;
  };
  "store.rebuild": {
    ok: true;
    views: Integer;
  };
}

export const OPERATIONS: Readonly<Record<OperationName, OperationInfo>> = {
  "state.put": {"summary":"Store an envelope, if its seq is above the stored one.","right":"write","refusable":true,"fields":[{"name":"key","type":"string","required":true,"description":"1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>."},{"name":"seq","type":"integer","required":true},{"name":"state","type":"envelope","required":true,"description":"An envelope. It comes back byte for byte."},{"name":"if_revision","type":"string","description":"Write only if the stored revision is this one. \"\" means that the record must be absent."},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "state.patch": {"summary":"Change a part of an envelope, and store the result as its next version.","right":"write","refusable":true,"fields":[{"name":"key","type":"string","required":true,"description":"1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>."},{"name":"patch","type":"patch","required":true,"description":"A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact."},{"name":"initial","type":"envelope","description":"The envelope that an absent key starts from."},{"name":"seq","type":"integer","description":"The default is the stored one plus 1."},{"name":"if_revision","type":"string","description":"Write only if the stored revision is this one. \"\" means that the record must be absent."},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "state.get": {"summary":"Read a key's latest envelope, or an earlier version.","right":"read","record":"state","fields":[{"name":"key","type":"string","required":true,"description":"1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>."},{"name":"seq","type":"integer","description":"Get the newest version with this seq. Null means the latest."},{"name":"revision","type":"string","description":"Get the version with this revision. Empty means the latest."},{"name":"as_of","type":"time","description":"Get the version that stood at this time, by the store's clock."},{"name":"unless_revision","type":"string","description":"Leave the record out if it still has this revision."}]},
  "state.list": {"summary":"List the keys that begin with a prefix, in UTF-8 byte order.","right":"read","list":"keys","fields":[{"name":"prefix","type":"string","description":"Plain bytes. Empty lists every key."},{"name":"envelopes","type":"boolean","description":"Also give each key's revision and envelope."},{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "state.browse": {"summary":"List what lies just below a prefix: keys, and folders of keys.","right":"read","list":"entries","fields":[{"name":"prefix","type":"string","description":"Plain bytes."},{"name":"depth","type":"integer","description":"How many slashes below the prefix a folder ends. 2 from the top gives the scopes."},{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "state.delete": {"summary":"Delete a key. Its history stays, and its seq starts afresh.","right":"write","refusable":true,"fields":[{"name":"key","type":"string","required":true,"description":"1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>."},{"name":"if_revision","type":"string","description":"Write only if the stored revision is this one. \"\" means that the record must be absent."},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "state.history": {"summary":"List a key's versions, newest first, deletes included.","right":"read","list":"versions","fields":[{"name":"key","type":"string","required":true,"description":"1 to 2,048 bytes of Unicode, such as <prefix>/<instance>/<kind>/<id>."},{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "state.batch": {"summary":"Run up to 1,000 puts, patches, gets and deletes, each with its own outcome.","right":"read","fields":[{"name":"ops","type":"array","required":true},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "state.commit": {"summary":"Run up to 1,000 puts, patches and deletes in one scope: all of them, or none.","right":"write","refusable":true,"fields":[{"name":"ops","type":"array","required":true},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "tasks.put": {"summary":"Store a task, replacing any with its id.","right":"write","refusable":true,"fields":[{"name":"task","type":"object","required":true,"fields":[{"name":"task_id","type":"string","required":true},{"name":"context_id","type":"string"},{"name":"principal","type":"string"},{"name":"direction","type":"string"},{"name":"state","type":"string"},{"name":"agent_id","type":"string"},{"name":"artifact_cursor","type":"integer"},{"name":"push_callback","type":"string"},{"name":"created_at","type":"seconds","description":"Unix seconds."},{"name":"updated_at","type":"seconds","description":"Unix seconds."},{"name":"document","type":"document","description":"Any JSON, such as the A2A task itself. It comes back byte for byte."}]},{"name":"if_revision","type":"string","description":"Write only if the stored revision is this one. \"\" means that the record must be absent."},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "tasks.patch": {"summary":"Change some fields of a task, or a part of its document.","right":"write","refusable":true,"fields":[{"name":"task_id","type":"string","required":true},{"name":"task","type":"object","description":"The fields to change.","fields":[{"name":"task_id","type":"string"},{"name":"context_id","type":"string"},{"name":"principal","type":"string"},{"name":"direction","type":"string"},{"name":"state","type":"string"},{"name":"agent_id","type":"string"},{"name":"artifact_cursor","type":"integer"},{"name":"push_callback","type":"string"},{"name":"created_at","type":"seconds","description":"Unix seconds."},{"name":"updated_at","type":"seconds","description":"Unix seconds."},{"name":"document","type":"document","description":"Any JSON, such as the A2A task itself. It comes back byte for byte."}]},{"name":"patch","type":"patch","description":"A JSON Patch (RFC 6902). What it does not touch, and the values that it brings, stay exact."},{"name":"if_revision","type":"string","description":"Write only if the stored revision is this one. \"\" means that the record must be absent."},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "tasks.get": {"summary":"Read a task.","right":"read","record":"task","fields":[{"name":"task_id","type":"string","required":true},{"name":"seq","type":"integer","description":"Get the version with this seq. Null means the latest."},{"name":"before_revision","type":"string","description":"Get the version that the one with this revision replaced."},{"name":"unless_revision","type":"string","description":"Leave the record out if it still has this revision."}]},
  "tasks.list": {"summary":"List tasks, the most recently updated first.","right":"read","list":"tasks","fields":[{"name":"principal","type":"string"},{"name":"context_id","type":"string"},{"name":"state","type":"string"},{"name":"updated_since","type":"seconds","description":"Unix seconds. That second is included."},{"name":"order","type":"string","description":"Which come first: oldest or newest."},{"name":"documents","type":"boolean","description":"False leaves the documents out."},{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "events.append": {"summary":"Store an event of a task, replacing any with its seq. The task need not exist yet.","right":"write","fields":[{"name":"event","type":"object","required":true,"fields":[{"name":"task_id","type":"string","required":true},{"name":"seq","type":"integer","required":true},{"name":"ts","type":"seconds","description":"Unix seconds."},{"name":"kind","type":"string"},{"name":"context_id","type":"string"},{"name":"principal","type":"string"},{"name":"agent_id","type":"string"},{"name":"state","type":"string"},{"name":"request_id","type":"string"},{"name":"prev_hash","type":"string"},{"name":"hash","type":"string"},{"name":"digest_version","type":"integer","description":"How the hash was made: 1, the default, or 2."}]},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "events.list": {"summary":"List a task's events by ascending seq.","right":"read","list":"events","fields":[{"name":"task_id","type":"string","required":true},{"name":"order","type":"string","description":"Which come first: oldest or newest."},{"name":"from_seq","type":"integer","description":"Begin at this seq, in that order."},{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "events.verify": {"summary":"Check the hash chain of a task's events.","right":"read","fields":[{"name":"task_id","type":"string","required":true}]},
  "calls.append": {"summary":"Store a tool call at the seq that it names. A different call at that seq is a fork, and is refused.","right":"write","refusable":true,"fields":[{"name":"call","type":"object","required":true,"fields":[{"name":"principal","type":"string","required":true},{"name":"seq","type":"integer","required":true},{"name":"ts","type":"seconds","description":"Unix seconds."},{"name":"server","type":"string"},{"name":"tool","type":"string"},{"name":"outcome","type":"string"},{"name":"reason","type":"string"},{"name":"tool_digest","type":"string"},{"name":"pin_generation","type":"integer"},{"name":"request_id","type":"string"},{"name":"prev_hash","type":"string"},{"name":"hash","type":"string"}]},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "calls.record": {"summary":"Add a tool call to the end of its principal's chain. A repeated request_id returns the first record.","right":"write","fields":[{"name":"call","type":"object","required":true,"fields":[{"name":"principal","type":"string","required":true},{"name":"ts","type":"seconds","description":"Unix seconds. Without it, the store dates the call."},{"name":"server","type":"string"},{"name":"tool","type":"string"},{"name":"outcome","type":"string"},{"name":"reason","type":"string"},{"name":"tool_digest","type":"string"},{"name":"pin_generation","type":"integer"},{"name":"request_id","type":"string"}]},{"name":"request_id","type":"string","description":"Unique to this write. A repeat with the same one gets the first answer, and stores nothing."},{"name":"request_age_ms","type":"integer","description":"On a repeat: how long ago the first attempt was sent. It is then never applied twice, however late."}]},
  "calls.list": {"summary":"List a principal's tool calls by ascending seq.","right":"read","list":"calls","fields":[{"name":"principal","type":"string","required":true},{"name":"order","type":"string","description":"Which come first: oldest or newest."},{"name":"from_seq","type":"integer","description":"Begin at this seq, in that order."},{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "calls.principals": {"summary":"List the principals that have a tool call, in UTF-8 byte order.","right":"read","list":"principals","fields":[{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "calls.verify": {"summary":"Check the hash chain of a principal's tool calls. A purge is not a break, and hides none.","right":"read","fields":[{"name":"principal","type":"string","required":true}]},
  "state.purge": {"summary":"Erase the keys under a prefix, with their history.","right":"admin","fields":[{"name":"prefix","type":"string","required":true,"description":"Whole segments: p/a1 does not reach p/a10."},{"name":"keep_latest","type":"boolean","description":"Take only earlier versions and deleted keys, and count the keys that had any."},{"name":"dry_run","type":"boolean","description":"Count, and take nothing."}]},
  "tasks.purge": {"summary":"Erase terminal tasks last updated before a time, with their events.","right":"admin","fields":[{"name":"before","type":"seconds","required":true,"description":"Unix seconds. Only what is strictly older goes."},{"name":"orphans","type":"boolean","description":"Also take old events that have no task."},{"name":"dry_run","type":"boolean","description":"Count, and take nothing."}]},
  "calls.purge": {"summary":"Erase the tool calls made before a time.","right":"admin","fields":[{"name":"before","type":"seconds","required":true,"description":"Unix seconds. Only what is strictly older goes."},{"name":"dry_run","type":"boolean","description":"Count, and take nothing."}]},
  "purges.list": {"summary":"List the purges that were made, newest first.","right":"read","list":"purges","fields":[{"name":"limit","type":"integer","description":"The most to return. Without it, everything."},{"name":"cursor","type":"string","description":"Where to go on: the cursor of the page before."}]},
  "store.status": {"summary":"Show each partition's owners, end, lag and bytes.","right":"read","fields":[]},
  "store.rebuild": {"summary":"Build fresh views in Redis beside the live ones, and switch over.","right":"admin","fields":[]},
};
