package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
)

// settings are what the variables say that the SDK leaves to its caller. It reads the rest itself.
type settings struct {
	traces, metrics signal
	propagator      propagation.TextMapPropagator
	flushTime       time.Duration
}

type signal struct {
	on    bool
	local bool // no endpoint is given. The standard's is plain HTTP on this machine, and the SDK's is HTTPS
}

func readSettings() (s settings, err error) {
	if word("OTEL_SDK_DISABLED") == "true" {
		return s, nil
	}
	if word("OTEL_CONFIG_FILE") != "" {
		return s, errors.New("OTEL_CONFIG_FILE is not supported; unset it, and set OTEL_EXPORTER_OTLP_ENDPOINT")
	}
	if s.traces, err = readSignal("TRACES"); err != nil {
		return s, err
	}
	s.metrics, err = readSignal("METRICS")
	if err != nil || !s.traces.on && !s.metrics.on {
		return s, err
	}
	s.flushTime = 2 * time.Second
	if ms, err := strconv.ParseUint(word("OTEL_EXPORTER_OTLP_TIMEOUT"), 10, 31); err == nil && ms > 0 {
		s.flushTime = time.Duration(ms) * time.Millisecond
	}
	s.propagator, err = readPropagators()
	return s, err
}

func word(variable string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(variable))) }

// inForce returns the name of a signal's own variable if that is set, and else of the common one.
func inForce(signal, setting string) string {
	if own := "OTEL_EXPORTER_OTLP_" + signal + "_" + setting; word(own) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_" + setting
}

func readSignal(name string) (signal, error) {
	exporter, endpoint, protocol := "OTEL_"+name+"_EXPORTER", inForce(name, "ENDPOINT"), inForce(name, "PROTOCOL")
	address, err := url.Parse(word(endpoint))
	switch {
	case word(exporter) == "none", word(exporter) == "" && word(endpoint) == "":
		return signal{}, nil
	case word(exporter) != "" && word(exporter) != "otlp":
		return signal{}, fmt.Errorf("%s=%s is not supported; use otlp or none", exporter, word(exporter))
	case word(protocol) != "" && word(protocol) != "http/protobuf":
		return signal{}, fmt.Errorf("%s=%s is not supported; use http/protobuf, and the collector's HTTP port, usually 4318", protocol, word(protocol))
	case word(endpoint) == "":
		return signal{on: true, local: true}, nil
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
		return signal{}, fmt.Errorf("%s must be a URL, such as http://localhost:4318", endpoint) // the value may hold a credential
	}
	return signal{on: true}, nil
}

// readPropagators leaves out baggage unless it is named: it would take a client's data to every upstream, unseen by the policy.
func readPropagators() (propagation.TextMapPropagator, error) {
	var all []propagation.TextMapPropagator
	for name := range strings.SplitSeq(cmp.Or(word("OTEL_PROPAGATORS"), "tracecontext"), ",") {
		name = strings.TrimSpace(name)
		switch name {
		case "tracecontext":
			all = append(all, propagation.TraceContext{})
		case "baggage":
			all = append(all, propagation.Baggage{})
		case "none", "":
		default:
			return nil, fmt.Errorf("%s in OTEL_PROPAGATORS is not supported; use tracecontext, baggage or none", name)
		}
	}
	return propagation.NewCompositeTextMapPropagator(all...), nil
}
