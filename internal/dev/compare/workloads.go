package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A workload is a script. COUNT in it stands for count, times the scale.
type workload struct {
	name   string
	count  int
	script string
}

func (w workload) at(scale int) string {
	return strings.ReplaceAll(w.script, "COUNT", strconv.Itoa(w.count*scale))
}

var workloads = []workload{
	{"shell: one command", 0, `echo ready`},
	{"shell: short pipeline", 0, `printf '%s\n' '{"n":3}' '{"n":1}' | jq .n | sort -n | tail -1`},
	{"shell: jq in a loop", 200, `for n in $(seq COUNT); do echo "{\"n\": $n}" | jq '.n * 2'; done | wc -l`},
	{"shell: substitutions", 500, `for n in $(seq COUNT); do name=$(basename "dir/file$n.txt" .txt); done; echo "$name"`},
	{"shell: arithmetic", 100_000, `n=0 h=7; while (( n++ < COUNT )); do h=$(( (h * 31 + n) % 65521 )); done; echo $h`},
	{"shell: functions", 20_000, `stem() { local path=$1; last=${path%.*}; }; for ((n = 0; n < COUNT; n++)); do stem "f$n.txt"; done; echo $last`},
	{"shell: read loop", 50_000, `head -COUNT access.log | { slow=0; while read -r _ _ _ _ ms _; do (( ms > 800 )) && slow=$((slow + 1)); done; echo $slow; }`},
	{"shell: associative array", 50_000, `declare -A seen; for ((n = 0; n < COUNT; n++)); do key=id$((n % 9973)); seen[$key]=$(( ${seen[$key]:-0} + 1 )); done; echo ${#seen[@]}`},
	{"shell: appending", 20_000, `list=() text=; for ((n = 0; n < COUNT; n++)); do list+=("v$n"); text+="$n;"; done; echo ${#list[@]} ${#text}`},
	{"jq: filter", 0, `jq -c '.[] | select(.paid and .total > 500) | {id, city: .customer.city}' orders.json | md5sum`},
	{"jq: group", 0, `jq -c 'group_by(.customer.city) | map({city: .[0].customer.city, sum: (map(.total) | add)}) | .[:2]' orders.json`},
	{"jq: index", 10_000, `jq '.[:COUNT] | INDEX(.id) | keys | length' orders.json`},
	{"grep: literal", 0, `grep -c ' 502 ' access.log`},
	{"grep: regex", 0, `grep -Eic '/(order|refund)/[0-9]+3 .*(late|lost)$' access.log`},
	{"sed: substitute", 0, `sed -E 's#/([a-z]+)/([0-9]+)#\2@\1#' access.log | md5sum`},
	{"awk: sum by key", 0, `awk '{ms[$4] += $5; n[$4]++} END {for (code in n) print code, int(ms[code] / n[code])}' access.log | sort`},
	{"sort: most frequent", 0, `cut -d' ' -f1 access.log | sort | uniq -c | sort -k1,1rn -k2 | sed 3q`},
	{"files: grep a tree", 0, `grep -rn FIXME tree | wc -l`},
	{"files: find and count", 0, `find tree -type f -name '*3.txt' | sort | xargs cat | wc -w`},
	{"files: append", 10_000, `: > out; for ((n = 0; n < COUNT; n++)); do echo "row $n" >> out; done; wc -c < out`},
}

// writeInputs writes 9 MB of JSON, an 11 MB log and 2,000 small files, times the scale.
func writeInputs(dir string, scale int) error {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields("order refund parcel stock invoice late lost packed return label")
	words := func(count int) string {
		picked := make([]string, count)
		for i := range picked {
			picked[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return strings.Join(picked, " ")
	}
	var errs []error
	write := func(name string, content []byte) {
		path := filepath.Join(dir, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
	}

	var orders [][]byte
	for id := range 20_000 * scale {
		orders = append(orders, fmt.Appendf(nil, `{"id":%d,"paid":%t,"total":%d,"customer":{"id":%d,"city":"city-%d"},"items":[{"sku":%q},{"sku":%q}],"note":%q}`,
			id, random.IntN(2) == 0, random.IntN(1000), random.IntN(1e6), random.IntN(400), words(1), words(1), words(50)))
	}
	write("orders.json", fmt.Appendf(nil, "[%s]\n", bytes.Join(orders, []byte(","))))

	var log []byte
	for range 150_000 * scale {
		log = fmt.Appendf(log, "10.0.%d.%d GET /%s/%d %d %d %s\n", random.IntN(20), random.IntN(250), words(1), random.IntN(1e5),
			[]int{200, 200, 200, 200, 200, 200, 304, 404, 502}[random.IntN(9)], random.IntN(1000), words(6))
	}
	write("access.log", log)

	for n := range 2000 * scale {
		var text []byte
		for range 60 {
			text = append(text, words(6)...)
			if random.IntN(100) == 0 {
				text = append(text, " FIXME"...)
			}
			text = append(text, '\n')
		}
		write(fmt.Sprintf("tree/part%d/note%d.txt", n/50, n), text)
	}
	return errors.Join(errs...)
}
