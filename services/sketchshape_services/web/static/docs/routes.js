// The OpenAPI description, laid out for reading.

const api = await (await fetch("../openapi.json")).json();

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const resolved = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").at(-1)] : schema);

function typeOf(given) {
  const schema = resolved(given);
  if (schema.anyOf) return schema.anyOf.map(typeOf).filter((name) => name !== "null").join(" | ");
  if (schema.items) return `[${typeOf(schema.items)}]`;
  if (schema.properties) {
    return `{ ${Object.entries(schema.properties).map(([name, part]) => `${name}: ${typeOf(part)}`).join(", ")} }`;
  }
  if (schema.additionalProperties) return `{ text: ${typeOf(schema.additionalProperties)} }`;
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  if (schema.contentMediaType || schema.format === "binary") return "file";
  return schema.enum?.join(" | ") ?? schema.const ?? schema.type;
}

function row([name, schema]) {
  const usual = schema.default === undefined ? "" : ` Default: ${schema.default}.`;
  return element("tr", ...[name, typeOf(schema), (schema.description ?? "") + usual].map((text) => element("td", text)));
}

const main = document.querySelector("main");
const base = new URL("..", location).href.slice(0, -1);
main.append(element("p", api.info.description), element("p", "In the examples, set KEY to your key, if there is one, and put an entry's id for ID."));
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const [bodyType, body] = Object.entries(route.requestBody?.content ?? {})[0] ?? [];
    const fields = body ? Object.entries(resolved(body.schema).properties) : [];
    const command = ['curl -H "Authorization: Bearer $KEY"', route["x-example"], base + path].filter(Boolean).join(" ");
    const [[type, { schema }]] = Object.entries(route.responses[200].content);
    main.append(
      element("h2", `${method.toUpperCase()} ${path}`),
      element("p", route.description, body ? ` The body is ${bodyType === "application/json" ? "JSON" : "a multipart form"}.` : ""),
      element("table", ...[...(route.parameters ?? []).map((p) => [p.name, p.schema]), ...fields].map(row)),
      element("p", "Answers with ", element("code", schema ? typeOf(schema) : type)),
      element("pre", command),
    );
  }
}
