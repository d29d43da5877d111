import { JSON_TYPE } from "@statekeel/http";
import { jsonSchemaOf, OPERATION_NAMES, OPERATIONS, type OperationName, PROBLEM_STATUS } from "@statekeel/schemas";
import type { FastifyInstance } from "fastify";
import type { z } from "zod";
import { WATCH_QUERY } from "../../operations/feed/filter.ts";
import { REST_ROUTES, type RestRoute } from "./rest.ts";

type Schema = { properties: Record<string, object>; required?: string[] };

const json = (schema: unknown): object => ({ "application/json": { schema } });

const PROBLEM = {
  type: "object",
  required: ["status", "code", "detail"],
  properties: {
    title: { type: "string" },
    status: { type: "integer" },
    code: { enum: Object.keys(PROBLEM_STATUS) },
    detail: { type: "string", description: "Names the field and the cure." },
    latest: { type: "integer", format: "int64", description: "For a conflict over a key: the stored seq, or 0." },
  },
};

function responsesOf(name: OperationName): object {
  const { output, record, refusals = [] } = OPERATIONS[name];
  const problem = (description: string): object => ({
    description,
    content: { "application/problem+json": { schema: { $ref: "#/components/schemas/Problem" } } },
  });
  const etag = { ETag: { description: "The revision, in quotes.", schema: { type: "string" } } };
  return {
    200: record
      ? {
          description: `The ${record}.`,
          headers: etag,
          content: json(jsonSchemaOf((output as z.ZodObject).shape[record].unwrap(), "output")),
        }
      : { description: "Done.", content: json(jsonSchemaOf(output, "output")) },
    ...(record && { 304: { description: 'The record still has "unless_revision".', headers: etag } }),
    ...((record || refusals.includes("absent")) && { 404: problem("The record is absent.") }),
    ...(refusals.length > 0 && {
      409: problem(`Refused, and nothing stored: ${refusals.filter((code) => code !== "absent").join(" or ")}.`),
    }),
    default: problem("Any other problem. After a 503, a write may or may not have been stored."),
  };
}

function restOperation({ name, keyed, query, conditional }: RestRoute): object {
  const { properties, required = [] } = jsonSchemaOf(OPERATIONS[name].input, "input") as Schema;
  const parameter = (field: string, place: string): object => ({
    name: field,
    in: place,
    required: required.includes(field),
    schema: properties[field],
  });
  const headers = conditional ? ["If-Match", "If-None-Match"] : properties.unless_revision ? ["If-None-Match"] : [];
  const body = properties.state ?? properties.patch;
  return {
    operationId: `rest.${name}`,
    summary: OPERATIONS[name].summary,
    parameters: [
      ...(keyed ? [parameter("key", "path")] : []),
      ...query.map((field) => parameter(field, "query")),
      ...headers.map((header) => ({ name: header, in: "header", schema: { type: "string" } })),
    ],
    ...(body && { requestBody: { required: true, content: json(body) } }),
    responses: responsesOf(name),
  };
}

function describeApi(version: string): object {
  const paths: Record<string, object> = {};
  for (const name of OPERATION_NAMES) {
    const { summary, input } = OPERATIONS[name];
    const requestBody = { required: true, content: json(jsonSchemaOf(input, "input")) };
    paths[`/v1/${name}`] = { post: { operationId: name, summary, requestBody, responses: responsesOf(name) } };
  }
  for (const route of REST_ROUTES) {
    const path = route.keyed ? "/v1/kv/{key}" : "/v1/kv";
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: restOperation(route) };
  }
  const { properties } = jsonSchemaOf(WATCH_QUERY, "input") as Schema;
  const filters = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: name === "stream",
    schema,
  }));
  paths["/v1/watch"] = {
    get: {
      operationId: "watch",
      summary: "Follow each committed change, as Server-Sent Events.",
      parameters: [...filters, { name: "Last-Event-ID", in: "header", schema: { type: "string" } }],
      responses: {
        200: { description: "The feed.", content: { "text/event-stream": { schema: { type: "string" } } } },
      },
    },
  };
  const info = { title: "Statekeel", version, license: { name: "Apache-2.0", identifier: "Apache-2.0" } };
  const components = {
    schemas: { Problem: PROBLEM },
    securitySchemes: { token: { type: "http", scheme: "bearer" } },
  };
  // A store without tokens needs none.
  return { openapi: "3.1.0", info, paths, components, security: [{ token: [] }, {}] };
}

export function serveOpenApi(server: FastifyInstance, version: string): void {
  let document: string | undefined;
  server.get("/openapi.json", async (_request, reply) => {
    document ??= JSON.stringify(describeApi(version));
    return reply.type(JSON_TYPE).send(document);
  });
}
