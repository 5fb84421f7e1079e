// Draws `night top --short` above the prompt. That prints nothing when all is quiet, and then there is no band.
const EVERY_MS = 5000;
const LABEL = "Night Orders: ";
let line = "";
let columns = 80;

export function register(on) {
  on("session.start", async ($, event, next) => {
    $.clock.every(EVERY_MS, async () => {
      const before = line;
      const env = { COLUMNS: String(Math.max(columns - LABEL.length, 1)) };
      try {
        const run = await $.process.run(["night", "top", "--short"], { env });
        line = run.stdout.trim();
      } catch {
        line = ""; // `night` is not on the PATH
      }
      if (line !== before) $.ui.invalidate("ui.render");
    });
    return next(event);
  });

  on("ui.render", { component: "AbovePrompt" }, async ($, event, next) => {
    columns = event.props.bodyColumns ?? columns;
    if (!line || event.props.hasSurvey) return next(event);
    const { Text } = $.ui.resolve(event);
    return Text({ children: LABEL + line, dimColor: true, wrap: "truncate-end" });
  });
}
