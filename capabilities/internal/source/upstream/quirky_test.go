package upstream

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// TestMain runs the test binary as a server if QUIRK is set.
func TestMain(m *testing.M) {
	quirk, isServer := os.LookupEnv("QUIRK")
	if !isServer {
		os.Exit(m.Run())
	}
	record("start")
	switch quirk {
	case "sleeper":
		time.Sleep(time.Minute)
	case "gateway":
		s, _ := Start(withDefaults(Config{Command: self("stubborn", nil)}))
		result, _ := s.Call(context.Background(), source.Call{Tool: "spawn"})
		fmt.Println(result.Blocks[0].Text)
		time.Sleep(time.Minute)
	case "slow-sdk":
		time.Sleep(3 * probeAfter)
		_ = sdkServer(nil).Run(context.Background(), &mcp.StdioTransport{})
	case "fails":
		fmt.Fprintf(os.Stderr, "%slogin with %s at https://u:p@example.com/x?key=k failed\n", strings.Repeat("noise\n", 1<<16), os.Getenv("TOKEN"))
		os.Exit(3)
	default:
		(&quirky{quirk: quirk}).serve()
	}
}

// record adds a line to the file LOG, from which a test learns what the server saw.
func record(line string) {
	if file, err := os.OpenFile(os.Getenv("LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, line)
		file.Close()
	}
}

const (
	exactJSON   = `{"z":9007199254740993,"a":1.10}`
	exactSchema = `{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{"default":1.10}}}`
)

// A quirky server writes its own JSON, to do what the SDK's would not.
type quirky struct {
	quirk  string
	mu     sync.Mutex
	asking json.RawMessage // the call that waits for the answer to a question
}

type quirkyRequest struct {
	ID     json.RawMessage
	Method string
	Result json.RawMessage
	Params struct {
		Name, Cursor string
		Arguments    json.RawMessage
	}
}

func (q *quirky) send(format string, args ...any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.quirk == "log-on-stdout" {
		fmt.Print("[info] handling a request\n{\"level\":\"info\",\"id\":2}\n{not json\n\n")
	}
	fmt.Printf(format+"\n", args...)
}

// answer puts the id last, as the TypeScript SDK does.
func (q *quirky) answer(id json.RawMessage, result string) {
	q.send(`{"result":%s,"jsonrpc":"2.0","id":%s}`, result, id)
}

func (q *quirky) answerText(id json.RawMessage, text string) {
	quoted, _ := json.Marshal(text)
	q.answer(id, `{"content":[{"type":"text","text":`+string(quoted)+`}]}`)
}

func (q *quirky) serve() {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var r quirkyRequest
		_ = json.Unmarshal(lines.Bytes(), &r)
		record(strings.TrimSpace(r.Method + " " + r.Params.Name))
		q.handle(r)
	}
	if q.quirk == "stubborn" {
		time.Sleep(time.Minute)
	}
}

func (q *quirky) handle(r quirkyRequest) {
	switch {
	case r.ID == nil || q.quirk == "never-answers":
	case r.Method == "":
		q.answerText(q.asking, string(r.Result))
	case r.Method == "initialize":
		q.answer(r.ID, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"quirky","version":"1"}}`)
	case r.Method == "tools/list":
		q.list(r)
	case r.Method == "tools/call":
		q.call(r)
	case q.quirk == "ignores-ping-too":
	case r.Method == "ping":
		q.answer(r.ID, `{}`)
	case q.quirk == "exits-on-unknown":
		os.Exit(1)
	case q.quirk != "ignores-unknown":
		q.send(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}`, r.ID)
	}
}

func (q *quirky) list(r quirkyRequest) {
	echo := `{"name":"echo","annotations":{"readOnlyHint":true},"inputSchema":` + exactSchema + `}`
	switch {
	case q.quirk == "same-cursor":
		q.answer(r.ID, `{"tools":[`+echo+`],"nextCursor":"0"}`)
	case q.quirk == "bad-hint":
		q.answer(r.ID, `{"tools":[`+echo+`,null,{"name":"odd","description":7,"annotations":{"readOnlyHint":"true"}}]}`)
	case q.quirk == "endless-pages":
		q.answer(r.ID, fmt.Sprintf(`{"tools":[{"name":"t%s","description":%q}],"nextCursor":"%[1]s"}`, r.ID, strings.Repeat("x", 50000)))
	case r.Params.Cursor == "":
		q.answer(r.ID, `{"tools":[],"nextCursor":"more"}`)
	default:
		q.answer(r.ID, `{"tools":[`+echo+`]}`)
	}
}

func (q *quirky) call(r quirkyRequest) {
	var args struct {
		Size int
		Text string
	}
	_ = json.Unmarshal(r.Params.Arguments, &args)
	switch r.Params.Name {
	case "echo":
		q.answer(r.ID, `{"content":[],"structuredContent":`+string(r.Params.Arguments)+`}`)
	case "raw":
		q.answer(r.ID, args.Text)
	case "refuse":
		q.send(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no such repo","data":{"repo":"x"}}}`, r.ID)
	case "export":
		q.answer(r.ID, `{"content":[{"type":"text","text":"`+strings.Repeat("x", args.Size)+`"}]}`)
	case "env":
		dir, _ := os.Getwd()
		q.answerText(r.ID, strings.Join(append(os.Environ(), "cwd="+dir), "\n"))
	case "crash":
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(7)
	case "flood":
		for block := strings.Repeat(args.Text, 1000); ; {
			fmt.Print(block)
		}
	case "ask":
		q.asking = r.ID
		q.send(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Sure?","_meta":{%q:3},"requestedSchema":{"type":"object","properties":{}}}}`, callKey)
	case "spawn":
		grandchild := exec.Command(os.Args[0])
		grandchild.Env = append(os.Environ(), "QUIRK=sleeper")
		_ = grandchild.Start()
		q.answerText(r.ID, fmt.Sprint(os.Getpid(), grandchild.Process.Pid))
	}
}
