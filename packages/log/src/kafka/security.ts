import type { ConnectionOptions } from "node:tls";
import { FatalError, isCertificateFault, messageOf } from "@statekeel/base";

export interface KafkaSecurity {
  /** Present for TLS, with any authorities and client certificate. */
  tls?: ConnectionOptions | undefined;
  sasl?: { mechanism: "plain" | "scram-sha-256" | "scram-sha-512"; username: string; password: string } | undefined;
}

/** Tells a broker that will not have us from one that is not up yet. */
export function explainFailure(error: unknown, location: string): unknown {
  const cause = ((error as Error).cause ?? error) as Error & { type?: string };
  const refused = (cure: string): FatalError =>
    new FatalError(`Kafka at ${location} refused us (${messageOf(cause)}). ${cure}`);
  if (cause.name === "KafkaJSSASLAuthenticationError" || cause.type?.includes("SASL")) {
    return refused("Check --kafka-sasl, --kafka-user and the password.");
  }
  if (cause.type?.endsWith("AUTHORIZATION_FAILED"))
    return refused("Give the user the rights that docs/settings.md lists.");
  if (isCertificateFault(cause)) return refused("Check --kafka-ca, --kafka-cert and --kafka-key.");
  return error;
}
