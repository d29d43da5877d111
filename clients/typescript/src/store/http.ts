import { RawJson } from "../json.ts";
import { Adapter, type Write } from "./adapter.ts";
import { StoreError } from "./error.ts";
import { checkUrl, HttpClient, isSuccess, type RemoteOptions, statusError } from "./http-client.ts";
import { isCel } from "./mapping/cel.ts";
import { asKeys, compileExtractor, type Extractor } from "./mapping/extract.ts";
import { INPUT_NAMES, type Inputs, inputsOf, listInputsOf, OPERATIONS, type Operation } from "./mapping/inputs.ts";
import { compileJson, compileUrl, type Template } from "./mapping/template.ts";
import { compileHeaders } from "./secrets.ts";
import { Section } from "./section.ts";
import type { KeySeq, PutOutcome, Seq } from "./store.ts";
import { asCount, checkExtracted, getPath, tryJson } from "./values.ts";

const NAMES = ["base_url", ...INPUT_NAMES];
const ROOTS = ["body", "status", "headers"];
const METHODS = ["GET", "PUT", "POST", "PATCH", "DELETE"];

interface Route {
  place: string;
  method: string;
  url: (inputs: Inputs) => URL;
  body?: Template;
  value: Extractor;
  keys: Extractor;
  conflictStatus: number;
}

async function compileRoute(section: Section, base_url: string): Promise<Route> {
  const method = section.text("method")?.toUpperCase() ?? "GET";
  if (!METHODS.includes(method)) throw section.bad("method", `must be one of ${METHODS.join(", ")}.`);

  const source = section.required("url");
  const render = await compileUrl(source, NAMES, section.at("url"));
  const url = (inputs: Inputs): URL => {
    const text = render({ ...inputs, base_url });
    const url = checkUrl(text, section.at("url"));
    if (source.includes("base_url") && url.origin !== new URL(base_url).origin) {
      throw section.bad("url", "leaves the host of base_url. Put a slash after it.");
    }
    return url;
  };
  // Any other URL can be judged only with a real call's inputs.
  if (!isCel(source) && !source.includes("{envelope.")) url(inputsOf("a/b/c/d", 1, new RawJson("{}")));

  const bodySource = section.text("body");
  const body = bodySource === undefined ? undefined : await compileJson(bodySource, NAMES, section.at("body"));
  return {
    place: section.place,
    method,
    url,
    body: body && ((inputs) => body({ ...inputs, base_url })),
    value: (await compileExtractor(section, "value", ROOTS)) ?? ((answer) => answer.body),
    keys: (await compileExtractor(section, "keys", ROOTS)) ?? ((answer) => getPath(answer, "body", "keys")),
    conflictStatus: section.integer("conflict_status", 200, 599) ?? 409,
  };
}

class HttpStore extends Adapter {
  readonly kind = "http";

  constructor(
    options: RemoteOptions,
    private readonly routes: Map<Operation, Route>,
    private readonly http: HttpClient,
  ) {
    super(options);
  }

  #route(operation: Operation): Route {
    const route = this.routes.get(operation);
    if (!route) throw new StoreError("Unsupported", `This store has no ${operation}. Set store.http.${operation}.`);
    return route;
  }

  /** Any status but a success or `expected` is an error. */
  async #send(route: Route, inputs: Inputs, signal: AbortSignal, expected?: number, headers = {}) {
    const request = { method: route.method, body: route.body?.(inputs), headers, signal };
    const response = await this.http.send(route.url(inputs), request);
    const text = await response.body.text();
    const status = response.statusCode;
    if (status !== expected && !isSuccess(status)) throw statusError(route.place, status);
    const json = tryJson(text);
    return { status, headers: response.headers, body: json === undefined ? text : json };
  }

  protected async write({ key, seq, json }: Write, signal: AbortSignal): Promise<PutOutcome> {
    const route = this.#route("put");
    const headers = { "idempotency-key": `${key.replace(/[^!-$&-~]/gu, encodeURIComponent)}#${seq}` };
    const { status, body } = await this.#send(
      route,
      inputsOf(key, seq, json),
      signal,
      route.conflictStatus,
      headers,
    );
    if (status !== route.conflictStatus) return { ok: true };
    return { ok: false, latest: asCount(getPath(body, "latest") ?? getPath(body, "seq")) };
  }

  protected async read(key: string, seq: Seq | undefined, signal: AbortSignal): Promise<unknown> {
    const route = this.#route("get");
    const answer = await this.#send(route, inputsOf(key, seq), signal, 404);
    if (answer.status === 404 || answer.status === 204) return undefined;
    const value = route.value(answer);
    if (value === undefined && typeof answer.body === "string") {
      throw new StoreError("Corrupt", `${route.place}: the server's answer is not JSON. Check the URL.`);
    }
    return checkExtracted(value, answer.body, route.place);
  }

  protected async scan(prefix: string, signal: AbortSignal): Promise<KeySeq[]> {
    const route = this.#route("list");
    return asKeys(route.keys(await this.#send(route, listInputsOf(prefix), signal)), `${route.place}.keys`);
  }

  protected async remove(key: string, signal: AbortSignal): Promise<void> {
    await this.#send(this.#route("delete"), inputsOf(key), signal, 404);
  }

  protected override release(): Promise<void> {
    return this.http.close();
  }
}

export async function openHttp(settings: unknown, options: RemoteOptions): Promise<Adapter> {
  const section = new Section("store.http", settings, ["base_url", "headers", ...OPERATIONS]);
  const baseUrl = section.required("base_url").replace(/\/+$/, "");
  checkUrl(baseUrl, section.at("base_url"));
  const routes = new Map<Operation, Route>();
  for (const operation of OPERATIONS) {
    if (!section.has(operation) && (operation === "list" || operation === "delete")) continue;
    const route = section.section(operation, ["method", "url", "body", "value", "keys", "conflict_status"]);
    routes.set(operation, await compileRoute(route, baseUrl));
  }
  return new HttpStore(options, routes, new HttpClient(await compileHeaders(section), options.ca));
}
