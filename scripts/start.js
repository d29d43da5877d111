// `npm start`: set up, then become `statekeel serve`, in this process so that signals reach it.
await import("./setup.js");
process.argv.splice(2, 0, "serve");
await import("../dist/statekeel.js");
