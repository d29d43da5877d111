import { Connection, type ConnectionOptions } from "@statekeel/client/connection";
import { Statekeel } from "@statekeel/client/core";
import { readSetting } from "../setting-file.ts";
import type { RemoteOptions } from "./commands.ts";

/** Someone is waiting at a prompt, so a store that is not there is reported soon. */
const ATTEMPTS = 3;

function connectionOptions({ url, token, tokenFile, ca }: RemoteOptions): ConnectionOptions {
  return {
    url,
    token: tokenFile ? readSetting("--token-file", tokenFile) : token,
    ca: ca && readSetting("--ca", ca),
  };
}

export function connectTo(options: RemoteOptions): Statekeel {
  return new Statekeel({ ...connectionOptions(options), attempts: ATTEMPTS });
}

/** For the routes that are not operations. */
export function openConnection(options: RemoteOptions): Connection {
  return new Connection(connectionOptions(options));
}
