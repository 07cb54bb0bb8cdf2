import { post } from "./api.js";
import { button, fill, h } from "./dom.js";
import { drafted, unique } from "./kept.js";
import { choice, field, form, heading, jobAddress } from "./widgets.js";

/** @param {import("./main.js").View} view */
export async function submitPage({ root }) {
  const line = (/** @type {string} */ name, placeholder = "", more = {}) =>
    h("input", { name, placeholder, spellcheck: "false", autocapitalize: "off", ...more });
  const lines = (/** @type {string} */ name, placeholder = "") => h("textarea", { name, placeholder, rows: "3", class: "mono", spellcheck: "false" });
  const repo = line("repo", "acme/api", { required: true });

  // Sending the same form again, after a reply was lost, makes no second job.
  const key = h("input", { type: "hidden", name: "key" });
  const renew = () => (key.value = "page-" + unique());
  renew();
  const send = async () => {
    const typed = Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, name === "config" ? String(value) : String(value).trim()]));
    const checks = typed.checks.split("\n").map((check) => check.trim()).filter(Boolean);
    if (!/^\d{0,9}$/.test(typed.tries)) throw new Error("the tries must be a whole number, such as 3");
    location.hash = jobAddress((await post("jobs", { ...typed, checks, tries: Number(typed.tries) })).id);
  };
  const element = form("Submit", send, key,
    field("Repository", repo, "A URL, owner/name on the default forge, or an absolute path on the worker's machine."),
    field("Request", h("textarea", { name: "request", rows: "7", placeholder: "Fix the failing test" })),
    h("div", "pair",
      field("Start from the branch", line("branch", "the repository's HEAD")),
      field("Deliver as", choice([["", "Pull request, else branch"], ["pr", "Pull request"], ["branch", "Branch"], ["push", "Push onto that branch"], ["none", "Nothing: keep the patch"]], { name: "deliver" }))),
    h("details", "", h("summary", "", "More options"),
      field("Checks", lines("checks", "go vet ./..."), "Commands that must pass, one on each line."),
      field("Command", line("run", "go mod tidy"), "It makes the change in place of the model. The request is then optional."),
      field("Parts", line("each", "git grep -l ioutil"), "A command that prints the parts of a large change, a file or a folder on each line."),
      field("Check for each part", line("eachCheck", '! grep -q ioutil "$MM_PART"'), "It must pass for a part to count. The checks above are for the whole."),
      h("div", "pair",
        field("Title", line("title", "written from the change")),
        field("Publish on the branch", line("head", "mm/<slug>-<job id>")),
        field("Profile", line("profile", "default", { list: "profiles" })),
        field("Model", line("model", "the worker's default")),
        field("Tries, until one is green", line("tries", "the config's, or 1", { inputmode: "numeric" })),
        field("Pool", line("pool", "default")),
        field("Priority", choice([["", "Normal"], ["low", "Low"]], { name: "priority" })),
        field("Expect", choice([["", "As the request reads"], ["change", "A change"], ["answer", "An answer"]], { name: "expect" }))),
      field("Job config", lines("config", "maxTurns: 40"), "YAML, as in a --config file.")));
  element.addEventListener("input", renew);
  const clear = button("Clear", () => element.reset(), "quiet");
  fill(root, h("div", "slim", h("header", "job-head", heading("New job"), clear), h("div", "card padded", drafted("new job", element))));
  repo.focus();
}
