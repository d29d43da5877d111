export const KIB = 1024;
export const MIB = 1024 * KIB;

export const INTEGER_MAX = 2n ** 63n - 1n;
/** From here on, Unix seconds would be past the year 5000, so they are milliseconds or finer. */
export const SECONDS_MAX = 10n ** 11n;
export const IDENTIFIER_BYTES_MAX = 2048;
export const OPERATIONS_PER_REQUEST_MAX = 1000;
export const PAGE_MAX = 10_000;
/** Far beyond real documents, and well within the stack of any reader's recursive parser. */
export const JSON_DEPTH_MAX = 512;

/** What a request or an answer may add around an envelope. */
export const WRAPPING_BYTES = 64 * KIB;
/** So that a client with an 8 MiB response cap can read back whatever was stored. */
export const ENVELOPE_BYTES_DEFAULT = 8 * MIB - WRAPPING_BYTES;
/** Also bounds the envelopes in a batch's answer. */
export const BATCH_BYTES_MAX = 64 * MIB;

/** How long the API holds a request through a failover or an overload. Under agentd's 10 s timeout. */
export const DEADLINE_MS = 8000;

/** For a reason or a callback address, which name nothing and so need no index. */
export const FREE_TEXT_BYTES_MAX = 16 * KIB;
/** A list without a limit is built in memory. */
export const ANSWER_BYTES_MAX = 256 * MIB;
