import { createSecureContext } from "node:tls";
import { Keyring } from "@statekeel/api";
import { FatalError, messageOf } from "@statekeel/base";
import type { Certificate } from "@statekeel/http";
import type { ServerConfig } from "@statekeel/server/config";
import { Reloading } from "@statekeel/server/reloading";
import type { ServeOptions } from "../options.ts";
import { readSetting } from "../setting-file.ts";
import { readTokens } from "../tokens/file.ts";

function readCertificate(certFile: string, keyFile: string): Certificate {
  const certificate = { cert: readSetting("--tls-cert", certFile), key: readSetting("--tls-key", keyFile) };
  try {
    if (!certificate.cert || !certificate.key) throw new Error("a file is empty");
    createSecureContext(certificate);
  } catch (error) {
    throw new FatalError(`--tls-cert and --tls-key must be a PEM certificate and its key (${messageOf(error)}).`);
  }
  return certificate;
}

export function readCredentials({
  tokens,
  tlsCert,
  tlsKey,
  advertise,
}: ServeOptions): Pick<ServerConfig, "tokens" | "certificate"> {
  if (!tlsCert !== !tlsKey) throw new FatalError("--tls-cert and --tls-key go together.");
  if (tlsCert && advertise?.startsWith("http:"))
    throw new FatalError("With --tls-cert, --advertise must begin with https.");
  return {
    tokens: tokens === undefined ? undefined : new Reloading([tokens], () => new Keyring(readTokens(tokens))),
    certificate:
      tlsCert && tlsKey ? new Reloading([tlsCert, tlsKey], () => readCertificate(tlsCert, tlsKey)) : undefined,
  };
}
