import { StatekeelError } from "../errors.ts";
import { Statekeel } from "../statekeel.ts";
import { Adapter, type Write } from "./adapter.ts";
import { StoreError, type StoreErrorKind } from "./error.ts";
import type { RemoteOptions } from "./http-client.ts";
import { compileSecret, type Resolver } from "./secrets.ts";
import { Section } from "./section.ts";
import type { KeySeq, PutOutcome, Seq } from "./store.ts";

const KINDS: Record<string, StoreErrorKind> = { too_large: "TooLarge", bad_request: "Mapping" };

class StatekeelStore extends Adapter {
  readonly kind = "statekeel";
  #current?: { token: string; keel: Statekeel };

  constructor(
    private readonly options: RemoteOptions,
    private readonly url: string,
    private readonly token: Resolver<string>,
  ) {
    super(options);
  }

  async #use<T>(work: (keel: Statekeel) => Promise<T>): Promise<T> {
    const token = await this.token();
    if (this.#current?.token !== token) {
      const old = this.#current?.keel;
      // By then its calls have ended.
      if (old) setTimeout(() => old.close(), this.timeoutMs).unref();
      const keel = new Statekeel({ url: this.url, token, ca: this.options.ca, timeoutMs: this.timeoutMs });
      this.#current = { token, keel };
    }
    try {
      return await work(this.#current.keel);
    } catch (error) {
      if (!(error instanceof StatekeelError)) throw error;
      throw new StoreError(KINDS[error.code] ?? "Io", `store.statekeel: ${error.message}`);
    }
  }

  protected async write({ key, seq, json }: Write, signal: AbortSignal): Promise<PutOutcome> {
    const outcome = await this.#use((keel) => keel.state.put({ key, seq, state: json }, { signal }));
    return outcome.ok ? { ok: true } : { ok: false, latest: outcome.latest ?? undefined };
  }

  protected async read(key: string, seq: Seq | undefined, signal: AbortSignal): Promise<unknown> {
    return (await this.#use((keel) => keel.state.get({ key, seq }, { signal }))).state;
  }

  protected scan(prefix: string, signal: AbortSignal): Promise<KeySeq[]> {
    return this.#use(async (keel) => {
      const entries: KeySeq[] = [];
      for await (const { key, seq } of keel.state.list.all({ prefix }, { signal })) entries.push({ key, seq });
      return entries;
    });
  }

  protected async remove(key: string, signal: AbortSignal): Promise<void> {
    await this.#use((keel) => keel.state.delete({ key }, { signal }));
  }

  protected override async release(): Promise<void> {
    await this.#current?.keel.close();
  }
}

export async function openStatekeel(settings: unknown, options: RemoteOptions): Promise<Adapter> {
  const section = new Section("store.statekeel", settings, ["url", "token"]);
  const url = section.required("url");
  if (!/^https?:\/\//.test(url) || !URL.canParse(url) || new URL(url).username || new URL(url).password)
    throw section.bad("url", "must be like http://127.0.0.1:8080, with no password.");
  return new StatekeelStore(options, url, await compileSecret(section.text("token") ?? "", section.at("token")));
}
