package toolpipe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpipe/toolpipe"
)

// The program's main starts with toolpipe.Main().
func Example() {
	tp, err := toolpipe.New(toolpipe.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer tp.Close()

	res, err := tp.Exec(context.Background(), `seq "$1" | jq -s add`, toolpipe.Args("10"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(res.Stdout)
	// Output: 55
}

func ExampleAsk() {
	type order struct {
		Count int `json:"count"`
	}
	place := func(_ context.Context, o order) (string, error) { return fmt.Sprint("ordered ", o.Count), nil }
	tp, err := toolpipe.New(toolpipe.Config{Funcs: []toolpipe.Func{toolpipe.WriteFunc("shop.order", "Place an order.", place)}})
	if err != nil {
		log.Fatal(err)
	}
	defer tp.Close()

	ask := func(_ context.Context, q toolpipe.Question) (toolpipe.Answer, error) {
		fmt.Println("asked about", q.Tool, string(q.Arguments))
		return toolpipe.AllowForRun, nil
	}
	res, err := tp.Exec(context.Background(), "shop.order --count 2; shop.order --count 3", toolpipe.Ask(ask))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(res.Stdout)
	// Output:
	// asked about shop.order {"count":2}
	// ordered 2
	// ordered 3
}
