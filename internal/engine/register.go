package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine/waiting"
	"github.com/toolpipe/toolpipe/policy"
)

// A register keeps what must be known of runs beyond the requests that started them: on one
// machine in memory and the state folder, and for replicas in their database.
type register interface {
	enter(*Run) record

	// recall says what became of a run that this engine does not have.
	recall(caller, run string) error

	// refuseRepeat keeps a client that tries again from making the same writes twice.
	refuseRepeat(Request) error

	// notify adds a remark on a run to the next report that its caller gets.
	notify(caller, run, text string)
	takeNotices(caller string) []string
}

// A record is one run in a register. But for close, its methods are called under the run's lock.
type record interface {
	// open is for a run that outlives its request, and must be accounted for even if the server dies.
	open()
	noteCall(capabilities.Call)
	post(*Question) (posting, error)
	setGivenUp(bool)

	finish(ending string) // its script has ended
	close()               // and nobody will come for its report
}

// A posting is an approval as `toolpipe approve` sees it.
type posting interface {
	Decision() (answer policy.Answer, made bool, err error)
	Remove()
}

const mostNotices = 20

func errUnknownRun(id string) error {
	return fmt.Errorf("no run of the last day has the id %.40q; this call ran nothing", id)
}

// fate accounts for a run that is gone. With no ending, it was lost.
func fate(run, ending string, writes []string) string {
	text := fmt.Sprintf("the run %s was lost when its server stopped", run)
	if ending != "" {
		text = fmt.Sprintf("the run %s has ended (%s), and its output is no longer kept", run, ending)
	}
	if len(writes) == 0 {
		return text + ". It had sent no write to a tool"
	}
	return text + ". It had made these writes, which a rerun would repeat:\n" + strings.Join(writes, "\n")
}

func errGivenUp(run string) error {
	return fmt.Errorf("the same call was given up while its run waited for the person, and that run was kept: %s", waysOn(run))
}

func waysOn(run string) string {
	return fmt.Sprintf("call execute with {\"resume\": %q} for its result, or {\"cancel\": %[1]q} to end it", run)
}

type localRegister struct {
	engine *Engine
	folder waiting.Folder

	mu      sync.Mutex
	notices map[string][]string // by caller
	givenUp []*Run
}

func (l *localRegister) enter(r *Run) record { return &localRecord{in: l, run: r} }

func (l *localRegister) recall(caller, run string) error {
	past, found := l.folder.Recall(run)
	switch {
	case !found || past.Caller != caller:
		return errUnknownRun(run)
	case past.Alive:
		return fmt.Errorf("the run %s goes on in another toolpipe server, and can be resumed only there", run)
	}
	return errors.New(fate(run, past.Ending, past.Writes))
}

func (l *localRegister) refuseRepeat(req Request) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.givenUp {
		if r.req.Caller == req.Caller && r.req.digest() == req.digest() {
			return errGivenUp(r.id)
		}
	}
	return nil
}

func (l *localRegister) notify(caller, _, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	notices := append(l.notices[caller], text)
	l.notices[caller] = notices[max(0, len(notices)-mostNotices):]
}

func (l *localRegister) takeNotices(caller string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.notices, caller)
	return l.notices[caller]
}

type localRecord struct {
	in      *localRegister
	run     *Run
	journal *waiting.Journal // from open to finish
}

func (l *localRecord) open() {
	var err error
	l.journal, err = l.in.folder.Begin(l.run.id, l.run.req.Caller)
	if err != nil {
		l.in.engine.config.Log.Warn("cannot keep a record of a run that waits", "error", err)
	}
	for _, call := range l.run.tools.Calls() {
		l.noteCall(call)
	}
}

func (l *localRecord) noteCall(call capabilities.Call) {
	switch {
	case l.journal == nil || !call.Write:
	case call.Sent:
		l.journal.Write(call.Number, describeWrite(call, 300))
	default: // it may have been noted as it set out
		l.journal.Write(call.Number, "")
	}
}

func (l *localRecord) post(q *Question) (posting, error) {
	return l.in.folder.Post(l.run.id, l.run.req.Caller, *q.Approval, q.expires)
}

func (l *localRecord) setGivenUp(givenUp bool) {
	l.in.mu.Lock()
	defer l.in.mu.Unlock()
	l.in.givenUp = slices.DeleteFunc(l.in.givenUp, func(r *Run) bool { return r == l.run })
	if givenUp {
		l.in.givenUp = append(l.in.givenUp, l.run)
	}
}

func (l *localRecord) finish(ending string) {
	if l.journal != nil {
		l.journal.End(ending)
		l.journal = nil
	}
}

func (l *localRecord) close() {}

// digest is the same for two requests if one repeats the other.
func (req *Request) digest() string {
	hash := sha256.New()
	for _, part := range []string{req.Workspace, strconv.FormatBool(req.DryRun), req.Source, req.Tool, string(req.Arguments)} {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
