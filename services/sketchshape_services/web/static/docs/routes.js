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
  if (schema.contentMediaType || schema.format === "binary") return "file";
  return schema.enum?.join(" | ") ?? schema.const ?? schema.type;
}

function row([name, schema]) {
  const usual = schema.default === undefined ? "" : ` Default: ${schema.default}.`;
  return element("tr", ...[name, typeOf(schema), (schema.description ?? "") + usual].map((text) => element("td", text)));
}

const main = document.querySelector("main");
main.append(element("p", api.info.description));
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const form = route.requestBody?.content["multipart/form-data"];
    const fields = form ? Object.entries(resolved(form.schema).properties) : [];
    const [[type, { schema }]] = Object.entries(route.responses[200].content);
    main.append(
      element("h2", `${method.toUpperCase()} ${path}`),
      element("p", route.description, form ? " The body is a multipart form." : ""),
      element("table", ...[...(route.parameters ?? []).map((p) => [p.name, p.schema]), ...fields].map(row)),
      element("p", "Answers with ", element("code", schema ? typeOf(schema) : type)),
    );
  }
}
