import type { WriterEndpoint } from "@statekeel/cluster";
import { Packr } from "msgpackr";
import type { Network } from "./network.ts";
import type { Process } from "./process.ts";

/** As on the real link. */
const SILENCE_MS = 4000;
const packr = new Packr({ copyBuffers: true });
const copyOf = (message) => packr.unpack(packr.pack(message));

/** The way from one process's API to another's writer. The two share no object. */
export function linkBetween(from: Process, to: Process, network: Network): WriterEndpoint {
  const call = (what: string, serve) =>
    network.call(
      { from, to, service: "writers", writes: true, timeoutMs: SILENCE_MS, describe: () => `${what} ${to.name}` },
      serve,
    );
  return {
    handshake: (index, above) => call("handshake with", () => to.endpoint.handshake(index, above)),
    submit(index, term, submissions) {
      const sent = copyOf(submissions);
      return call("submit to", (abandoned) => to.endpoint.submit(index, term, sent, abandoned).then(copyOf));
    },
  };
}
