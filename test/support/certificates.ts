import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensure } from "../servers/programs.ts";

/** A new authority in `folder`, with a certificate for loopback that serves for both servers and clients. */
export function makeCertificates(folder: string, name = "test") {
  const program = ensure({ name: "openssl", conda: "openssl", brew: "openssl", apt: "openssl" });
  const [ca, caKey, cert, key, both] = ["ca.pem", "ca.key", "cert.pem", "key.pem", "both.pem"].map((file) =>
    join(folder, `${name}-${file}`),
  );
  const request = (...args: string[]) =>
    execFileSync(
      program,
      ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2", ...args],
      { stdio: "pipe" },
    );
  request("-subj", `/CN=${name} authority`, "-keyout", caKey, "-out", ca);
  const extensions = ["subjectAltName=DNS:localhost,IP:127.0.0.1", "basicConstraints=CA:FALSE"].flatMap(
    (extension) => ["-addext", extension],
  );
  request("-subj", `/CN=${name}`, "-CA", ca, "-CAkey", caKey, "-keyout", key, "-out", cert, ...extensions);
  writeFileSync(both, readFileSync(key, "utf8") + readFileSync(cert, "utf8"));
  return { ca, cert, key, both };
}
