import planSchema from "../../../../../../../contracts/schemas/plan.schema.json";
import type { Value } from "../yaml/read";

/** The keywords that the plan's schema uses. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: (string | boolean)[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  minimum?: number;
  maximum?: number;
}

const definitions: Partial<Record<string, Schema>> = planSchema.$defs;

export const plan: Schema = planSchema;
export const task: Schema = planSchema.$defs.task;

export function resolve(schema: Schema): Schema {
  return { ...definitions[schema.$ref?.replace("#/$defs/", "") ?? ""], ...schema };
}

export function property(schema: Schema, key: string): Schema | undefined {
  const own = Object.entries(schema.properties ?? {}).find(([name]) => name === key)?.[1];
  return own ?? (typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined);
}

export type Kind = "one" | "list" | "keys" | "json";

/** A way in which a value may be written. */
export interface Shape {
  kind: Kind;
  schema: Schema;
}

export const typesOf = (schema: Schema) => [schema.type ?? "string"].flat();

/** The shapes that a schema allows, the plainest first. */
export function shapesOf(given: Schema): Shape[] {
  const schema = resolve(given);
  const types = typesOf(schema);
  if (schema.anyOf) {
    return schema.anyOf.flatMap(shapesOf).filter((shape, i, all) => all.findIndex(({ kind }) => kind === shape.kind) === i);
  } else if (types.includes("object") && !schema.properties && !schema.additionalProperties) {
    return [{ kind: "json", schema }];
  }
  // One text does for a list of one, so that needs no shape of its own.
  const one = types.some((type) => !["array", "object"].includes(type)) && !(types.includes("array") && types.includes("string"));
  const allowed: [Kind, boolean][] = [["one", one], ["list", types.includes("array")], ["keys", types.includes("object")]];
  return allowed.filter(([, allows]) => allows).map(([kind]) => ({ kind, schema }));
}

export function shapeFor(shapes: Shape[], value: Value | undefined): Shape | undefined {
  const kind = value instanceof Map ? "keys" : Array.isArray(value) ? "list" : "one";
  return shapes.find((shape) => shape.kind === kind) ?? shapes[0];
}

/** What was typed, as the number or the switch that the schema would have it be. */
export function typed(schema: Schema, text: string): Value {
  const numeric = typesOf(schema).some((type) => ["integer", "number"].includes(type));
  const isNumber = numeric && /^\d/.test(text) && String(Number(text)) === text;
  return schema.enum?.find((choice) => String(choice) === text) ?? (isNumber ? Number(text) : text);
}

/** A description, many of which are written for flags, as a sentence. */
export function helpOf(schema: Schema): string {
  return (resolve(schema).description ?? "")
    .replace(/, as TEXT$|: one WORD each time.*/, "")
    .replace("CMD", "command")
    .replace(/\b(?!CLI|JSON|ACP)[A-Z]{3,}\b/g, (word) => word.toLowerCase())
    .replace(/--([a-z-]+)/g, (_, flag: string) => flag.replaceAll("-", "_"))
    .replace(/^./, (first) => first.toUpperCase());
}
