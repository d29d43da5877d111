import type { JSX } from "preact";
import { setToken } from "../data/api.ts";
import { Field } from "../parts/layout.tsx";

export function SignIn({ wasRejected }: { wasRejected: boolean }): JSX.Element {
  const submit = (event: Event): void => {
    event.preventDefault();
    setToken(String(new FormData(event.currentTarget as HTMLFormElement).get("token")).trim());
  };
  return (
    <section class="card gate">
      <h1>This store needs a token</h1>
      <p class="soft">
        You will see what the token may see. It stays in this tab, until you close it. To get one, ask whoever runs
        the store for one with <code>read</code> access.
      </p>
      {wasRejected && (
        <p class="note bad" role="alert">
          The store does not know that token. It may have been revoked.
        </p>
      )}
      <form onSubmit={submit}>
        <Field label="Token" name="token" type="password" required pattern="\s*[!-~]+\s*" />
        <button type="submit">Open</button>
      </form>
    </section>
  );
}
