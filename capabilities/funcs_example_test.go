package capabilities_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/shell/command"
)

func ExampleAddFunc() {
	broker, err := capabilities.New(capabilities.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer broker.Close()

	type order struct {
		UnitCents int `json:"unitCents"`
		Count     int `json:"count"`
	}
	err = capabilities.AddFunc(broker, capabilities.Func{Name: "shop.total", ReadOnly: true},
		func(_ context.Context, o order) (int, error) { return o.UnitCents * o.Count, nil })
	if err != nil {
		log.Fatal(err)
	}

	run := broker.Begin(capabilities.RunOptions{})
	reply := run.Run(context.Background(), command.Request{Args: []string{"shop.total", "--unit-cents", "250", "--count", "3"}})
	fmt.Printf("%s", reply.Stdout)
	// Output: 750
}
