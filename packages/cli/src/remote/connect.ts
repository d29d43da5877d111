import { Statekeel } from "@statekeel/client/core";
import { readSetting } from "../setting-file.ts";
import type { RemoteOptions } from "./commands.ts";

/** Someone is waiting at a prompt, so a store that is not there is reported soon. */
const ATTEMPTS = 3;

export function connectTo({ url, token, tokenFile, ca }: RemoteOptions): Statekeel {
  return new Statekeel({
    url,
    token: tokenFile ? readSetting("--token-file", tokenFile) : token,
    ca: ca && readSetting("--ca", ca),
    attempts: ATTEMPTS,
  });
}
