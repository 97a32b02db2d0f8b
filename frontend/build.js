// Writes the bundle and its licence notices. With --check, only compares them with what is there.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = new URL(".", import.meta.url);
const target = new URL("../tb_nan_plugin/plugin/static/", here);
const read = (path, base = here) => readFileSync(new URL(path, base), "utf8");

const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(here),
  entryPoints: ["src/index.tsx"],
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  loader: { ".css": "text" },
  banner: { js: "// Built from frontend/ by `npm run build`. Licences: THIRD_PARTY_NOTICES.txt" },
  write: false,
});

const notices = Object.entries(JSON.parse(read("package.json")).dependencies).map(
  ([name, version]) => `${name} ${version}\n\n${read(`node_modules/${name}/LICENSE`).trim()}\n`,
);

const files = {
  "index.js": outputFiles[0].text,
  "THIRD_PARTY_NOTICES.txt": ["index.js includes these packages.\n", ...notices].join("\n---\n\n"),
};

for (const [name, text] of Object.entries(files)) {
  if (!process.argv.includes("--check")) {
    writeFileSync(new URL(name, target), text);
  } else if (read(name, target) !== text) {
    console.error(`${name} is not what the source builds. Run \`npm run build\` and commit it.`);
    process.exitCode = 1;
  }
}
