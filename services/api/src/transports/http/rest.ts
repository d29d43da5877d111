import { type OperationName, Problem, parseEnvelope, parsePatch } from "@statekeel/schemas";
import type { FastifyInstance, FastifyRequest, HTTPMethods } from "fastify";
import type { Service } from "../../service.ts";
import { answer } from "./operations.ts";
import { decodeUrl, queryOf } from "./query.ts";

const KEYS_PATH = "/v1/kv";

export interface RestRoute {
  method: HTTPMethods;
  name: OperationName;
  /** Whether a key follows the path. */
  keyed: boolean;
  query: readonly string[];
  /** Whether `If-Match` and `If-None-Match` apply. */
  conditional?: boolean;
}

const RETRY = ["request_id", "request_age_ms"];

export const REST_ROUTES: readonly RestRoute[] = [
  { method: "PUT", name: "state.put", keyed: true, query: ["seq", ...RETRY], conditional: true },
  { method: "PATCH", name: "state.patch", keyed: true, query: ["seq", ...RETRY], conditional: true },
  { method: "GET", name: "state.get", keyed: true, query: ["seq", "revision", "as_of", "unless_revision"] },
  { method: "DELETE", name: "state.delete", keyed: true, query: RETRY, conditional: true },
  { method: "GET", name: "state.list", keyed: false, query: ["prefix", "limit", "cursor"] },
];

const INTEGER_PARAMETERS = ["seq", "limit", "request_age_ms"];

function fieldsInUrl(url: string, route: RestRoute): Record<string, unknown> {
  const fields = queryOf(url, route.query, INTEGER_PARAMETERS);
  const [path = ""] = url.split("?", 1);
  if (route.keyed) fields.key = decodeUrl(path.slice(path.indexOf("/", path.indexOf("/", 1) + 1) + 1));
  return fields;
}

function conditionOf({ headers }: FastifyRequest): string | undefined {
  const { "if-match": match, "if-none-match": noneMatch } = headers;
  if (noneMatch === undefined && !/[*,]/.test(match ?? "")) return match;
  if (noneMatch === "*" && match === undefined) return "";
  throw new Problem(
    "bad_request",
    'A write takes If-Match with one revision, or "If-None-Match: *", and not both.',
  );
}

/** Of a list, only the first counts. The worst that can come of that is a 200. */
function knownRevisionOf({ headers }: FastifyRequest): string | undefined {
  return /^(?:W\/)?"?([^",\s]{1,128})/.exec(headers["if-none-match"] ?? "")?.[1];
}

/** The state operations with the key in the path, and the envelope or the patch as the body. */
export function serveRest(server: FastifyInstance, service: Service): void {
  for (const route of REST_ROUTES) {
    const { method, name, keyed, conditional } = route;
    server.route({
      method,
      url: keyed ? `${KEYS_PATH}/*` : KEYS_PATH,
      async handler(request, reply) {
        const { incoming, caller } = service.admit(reply);
        const read = async (): Promise<unknown> => {
          const body = await incoming.body(service.bodyBytesMax(name));
          const fields = fieldsInUrl(request.url, route);
          if (conditional) fields.if_revision = conditionOf(request);
          if (name === "state.put") fields.state = parseEnvelope(body);
          if (name === "state.patch") fields.patch = parsePatch(body);
          if (name === "state.get") fields.unless_revision ??= knownRevisionOf(request);
          return fields;
        };
        return answer(reply, name, await service.run(name, caller, read));
      },
    });
  }
}
