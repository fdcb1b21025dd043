#!/usr/bin/env node
// Stands in for the `tint` command: has the Tint inside Dawn check the file that is named last.
import { readFileSync } from "node:fs";
import { create } from "webgpu";

const gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });
const shader = device.createShaderModule({ code: readFileSync(process.argv.at(-1), "utf8") });
const { messages } = await shader.getCompilationInfo();
const errors = messages.filter(({ type }) => type === "error");
errors.forEach(({ lineNum, message }) => console.error(`line ${lineNum}: ${message}`));
process.exit(errors.length > 0 ? 1 : 0);
