// Package otelrelkey reports relkey's calls to OpenTelemetry, as spans and metrics:
//
//	db, err := relkey.Open(ctx, url, otelrelkey.WithTelemetry(otelrelkey.Options{}))
//
// It sees all that the hook of [relkey.WithHook] does. It records the names of operations,
// tables and patterns, and SQL without its literals. It records no value, key, argument or URL,
// and of an error only its kind and number, since its text may quote a value.
package otelrelkey

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/relkey/relkey"
)

const scope = "github.com/relkey/relkey/otelrelkey"

// Options say where to report. The zero value takes OpenTelemetry's global providers.
type Options struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// WithTelemetry returns the option of [relkey.Open] that reports each call. Its span is a child
// of the one in the call's context, which in a transaction is that of Transact. The metrics are
// the histogram db.client.operation.duration and the counter relkey.round_trips.
func WithTelemetry(o Options) relkey.Option {
	if o.TracerProvider == nil {
		o.TracerProvider = otel.GetTracerProvider()
	}
	if o.MeterProvider == nil {
		o.MeterProvider = otel.GetMeterProvider()
	}
	meter := o.MeterProvider.Meter(scope)
	duration, durationErr := meter.Float64Histogram("db.client.operation.duration",
		metric.WithUnit("s"), metric.WithDescription("How long calls take."),
		metric.WithExplicitBucketBoundaries(0.0001, 0.00025, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10))
	trips, tripsErr := meter.Int64Counter("relkey.round_trips",
		metric.WithUnit("{round_trip}"), metric.WithDescription("How often calls wait for the server."))
	if err := errors.Join(durationErr, tripsErr); err != nil {
		otel.Handle(err) // The instruments work all the same.
	}
	r := &reporter{o.TracerProvider.Tracer(scope), duration, trips}
	return relkey.WithTracer(r.start)
}

type reporter struct {
	tracer   trace.Tracer
	duration metric.Float64Histogram
	trips    metric.Int64Counter
}

func (r *reporter) start(ctx context.Context, e relkey.Event) (context.Context, func(relkey.Event)) {
	name := strings.TrimSpace(e.Operation + " " + cmp.Or(e.Table, e.Name))
	inSpan, span := r.tracer.Start(ctx, name,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(e.Start), trace.WithAttributes(attributesOf(e)...))
	// No other span becomes a parent. That of Work, for one, lasts as long as its process.
	if e.Operation == "Transact" {
		ctx = inSpan
	}
	return ctx, func(e relkey.Event) { r.end(inSpan, span, e) }
}

func (r *reporter) end(ctx context.Context, span trace.Span, e relkey.Event) {
	attributes := attributesOf(e)
	span.SetAttributes(attributes...)
	span.SetAttributes(attribute.Int("relkey.round_trips", e.RoundTrips))
	if e.SQL != "" {
		span.SetAttributes(attribute.String("db.query.text", e.SQL))
	}
	// These two are answers rather than failures.
	if e.Err != nil && !errors.Is(e.Err, relkey.ErrNotFound) && !errors.Is(e.Err, relkey.ErrUnmet) {
		span.SetStatus(codes.Error, kindOf(e.Err))
	}
	span.End(trace.WithTimestamp(e.Start.Add(e.Duration)))

	labels := metric.WithAttributeSet(attribute.NewSet(attributes...))
	r.duration.Record(ctx, e.Duration.Seconds(), labels)
	r.trips.Add(ctx, int64(e.RoundTrips), labels)
}

// attributesOf returns those that spans and metrics share. Each has few values.
func attributesOf(e relkey.Event) []attribute.KeyValue {
	var attributes []attribute.KeyValue
	add := func(key, text string) {
		if text != "" {
			attributes = append(attributes, attribute.String(key, text))
		}
	}
	add("db.system.name", "relkey")
	add("db.operation.name", e.Operation)
	add("db.collection.name", cmp.Or(e.Table, e.Name))
	add("relkey.pattern", e.Pattern)
	if e.Err != nil {
		add("error.type", kindOf(e.Err))
	}
	if failure, ok := errors.AsType[*relkey.Error](e.Err); ok && failure.Number != 0 {
		add("db.response.status_code", strconv.Itoa(int(failure.Number)))
	}
	return attributes
}

// kinds has the more telling ones first, since an error may match several.
var kinds = []struct {
	err  error
	name string
}{
	{relkey.ErrOutcomeUnknown, "ErrOutcomeUnknown"},
	{relkey.ErrUnmet, "ErrUnmet"},
	{relkey.ErrConflict, "ErrConflict"},
	{relkey.ErrNotFound, "ErrNotFound"},
	{relkey.ErrDuplicate, "ErrDuplicate"},
	{relkey.ErrConstraint, "ErrConstraint"},
	{relkey.ErrInvalid, "ErrInvalid"},
	{relkey.ErrSchema, "ErrSchema"},
	{relkey.ErrLimit, "ErrLimit"},
	{relkey.ErrUnsupported, "ErrUnsupported"},
	{relkey.ErrDamaged, "ErrDamaged"},
	{relkey.ErrPositionLost, "ErrPositionLost"},
	{context.Canceled, "Canceled"},
	{context.DeadlineExceeded, "DeadlineExceeded"},
}

func kindOf(err error) string {
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			return kind.name
		}
	}
	return "_OTHER"
}
