package awk

type function struct {
	name   string
	locals int
	body   statement
	spare  [][]cell // cleared frames
}

func (f *function) newFrame() []cell {
	if last := len(f.spare) - 1; last >= 0 {
		frame := f.spare[last]
		f.spare = f.spare[:last]
		return frame
	}
	return make([]cell, f.locals)
}

func (in *interp) enter(f *function, frame []cell) value {
	in.checkContext()
	caller, line := in.frame, in.line
	in.frame = frame
	outcome := f.body()
	in.frame, in.line = caller, line
	clear(frame)
	f.spare = append(f.spare, frame)
	switch outcome {
	case onward:
		return value{kind: unassigned}
	case returnFlow:
		return in.result
	}
	panic(outcome) // for catchJumps
}

func (in *interp) callWith(f *function, args []cell) value {
	frame := f.newFrame()
	copy(frame, args)
	return in.enter(f, frame)
}

func (c *compiler) userCall(n *node) expr {
	in, argNodes := c.interp, n.args
	known := in.functions[n.text]
	name := func() string { return n.text }
	if n.op == indirectOp {
		name, argNodes = c.text(n.args[0]), n.args[1:]
	}
	args := compileEach(argNodes, c.argument)
	return dynamic(func() value {
		f := known
		if f == nil {
			f = in.lookUpFunction(name())
		}
		frame := f.newFrame()
		for i, pass := range args {
			if i < len(frame) {
				pass(&frame[i])
			} else {
				pass(&cell{})
			}
		}
		return in.enter(f, frame)
	})
}

func (in *interp) lookUpFunction(name string) *function {
	f := in.functions[name]
	if _, builtin := arities[name]; builtin && f == nil {
		refuse("calling "+name+" indirectly", "wrap it in a function of your own")
	}
	if f == nil {
		in.fatalf("function `%s' not defined", name)
	}
	return f
}

// argument passes a scalar by value and an array by reference. An untyped
// variable shares an array with its parameter, in case the function uses it as one.
func (c *compiler) argument(n *node) func(parameter *cell) {
	if !c.hasCell(n) {
		evaluate := c.value(n)
		return func(parameter *cell) { parameter.value = evaluate() }
	}
	locate := c.cell(n)
	return func(parameter *cell) {
		source := locate()
		if source.kind == untyped && source.array == nil {
			source.array = &array{}
		}
		parameter.value, parameter.array = source.value, source.array
	}
}
