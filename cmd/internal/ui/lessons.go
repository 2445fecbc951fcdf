package ui

import "time"

// DemoLatency is about how long the demo servers should take over a call, for the
// timeline to look as it would with real ones.
const DemoLatency = 60 * time.Millisecond

// A lesson is a script for the demo servers. In Text and Try, backticks mark code.
type lesson struct {
	Name   string `json:"name"`
	Title  string `json:"title"`
	Text   string `json:"text"`
	Script string `json:"script"`
	Try    string `json:"try"`

	needsFiles bool // those of the demo
}

var lessons = []lesson{{
	Name:  "Discover",
	Title: "Every tool is a command",
	Text: "An agent usually loads every tool's definition, and then reads every result in full. Through toolpipe it " +
		"writes a Bash script, and reads only what the script prints. It starts by looking up the tools that it needs.",
	Script: `# Which tools know about checks?
tools failing checks | head -n 3

# How is one of them called?
github.get_checks --help`,
	Try: "Add the line `github.get_checks --prNumber 7`. From then on, `--help` also knows the result's shape.",
}, {
	Name:  "Filter",
	Title: "Which pull requests are still drafts?",
	Text: "The tool returns 30 pull requests with all their fields, and the question needs three lines. " +
		"`jq` picks them out in the shell, so the rest never enters the model's context.",
	Script: `github.list_pull_requests --state open |
  tee pulls.json |
  jq -r '.[] | select(.draft) | "#\(.number) \(.title)"'`,
	Try: "Files last from run to run. `jq length pulls.json` now answers with no tool call.",
}, {
	Name:  "Fan out",
	Title: "Which pull requests have failing checks?",
	Text: "Alone, an agent would write 31 tool calls and read 31 results. Here `each` calls the tool " +
		"for every pull request, in parallel, and the model reads six lines.",
	Script: `github.list_pull_requests --state open |
  each github.get_checks '{prNumber: .number}' |
  jq -c '{pr: .in.number,
          failing: [.out[] | select(.status == "failed").name]}
         | select(.failing != [])'`,
	Try: "Write `each -P 4` to make four calls at a time. Open a call in the timeline to see what the model was spared.",
}, {
	Name:  "Join",
	Title: "Which open bugs hurt enterprise customers?",
	Text: "The issues are on one server and the customers on another. The script carries the ids across, so the model " +
		"copies nothing by hand, and never sees an email address or a phone number.",
	Script: `github.list_issues --state open |
  each crm.get_customer '{id: .customerId}' |
  jq -r 'select(.out.plan == "enterprise")
         | [.out.monthlyUsd, .out.name, .in.title] | @tsv' |
  sort -rn | column -t -s $'\t'`,
	Try: "Replace the last line with `cut -f2 | sort | uniq -c` to count each customer's bugs.",
}, {
	Name:  "Approve",
	Title: "Tell the team, if you agree",
	Text: "Reads run freely. A write pauses the script, and shows you its exact arguments. " +
		"Whatever you decide, the script goes on from that point, and nothing runs twice.",
	Script: `errors=$(chat.list_messages --channel alerts | grep -o ERROR | wc -l)
for channel in releases support; do
  chat.post_message --channel $channel --text "$errors errors today" |
    jq -r 'select(.ts) | "posted to #\(.channel): \(.text)"'
done`,
	Try: "Refuse one of the two. Then tick Dry run, which lists the writes and sends none.",
}, {
	Name:  "Hit a limit",
	Title: "A runaway script harms nothing",
	Text: "Scripts run in a confined process with limits on memory, time, files and calls. This one doubles a string " +
		"without end. The agent is told which limit ended it, and where the results that it had fetched are kept.",
	Script: `text=$(github.list_pull_requests)
echo "fetched ${#text} bytes"
while true; do text+=$text; done`,
	Try: "Run `github.list_pull_requests | jq '. + .'` for too much output: the agent gets its ends, its shape and a file.",
}, {
	Name:  "SQL",
	Title: "Which customers have outgrown the free plan?",
	Text: "The orders are in a CSV file, and the plans come from a tool as JSON. `sqlite3` is built in, " +
		"so one query joins the two, and neither table enters the model's context.",
	Script: `crm.list_customers > customers.json
sqlite3 -column -header <<'SQL'
.import --csv /demo/usage.csv usage
select value ->> 'name' as customer, sum(orders) as orders
from json_each(readfile('customers.json'))
join usage on cast(customer_id as int) = value ->> 'id'
where value ->> 'plan' = 'free'
group by customer having sum(orders) > 1000
order by 2 desc;
SQL`,
	Try:        "Write `-json` in place of `-column -header`, and the answer is ready for `jq` or for another tool.",
	needsFiles: true,
}, {
	Name:  "Edit",
	Title: "Fix a bug, and review the change",
	Text: "`/demo/shop` is a small project in a temporary folder, mounted as an overlay. The script sees its own edits, " +
		"but the real files stay as they are until you press Apply under Changes.",
	Script: `cd /demo/shop
github.get_issue --number 102 | jq -r .title
grep -rn 'for invoice' .

replace billing/export.py 'invoices[:-1]' 'invoices' &&
  echo '- Exports keep their last row.' >> CHANGELOG.md`,
	Try:        "Run `changes --stat` to see what the agent can know of its edits. Discard lets you do the lesson again; what you apply stays until the playground ends.",
	needsFiles: true,
}}
