package otelrelkey_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/otelrelkey"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/sqldriver"
)

type User struct {
	Email string `relkey:"email,pk"`
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func ExampleWithTelemetry() {
	ctx, spans := context.Background(), tracetest.NewSpanRecorder()
	tracing := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	db := must(relkey.Open(ctx, "mem:", otelrelkey.WithTelemetry(otelrelkey.Options{TracerProvider: tracing})))
	defer db.Close()
	users := must(relkey.Define[User](ctx, db, "user"))
	must(users.Count(ctx))

	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// Define user
	// Count user
}

func TestAllIsReportedButValues(t *testing.T) {
	const secret = "hunter2"
	spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	tracing := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	options := otelrelkey.Options{TracerProvider: tracing, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics))}
	ctx, request := tracing.Tracer("test").Start(t.Context(), "request")
	db := must(relkey.Open(ctx, "mem:", otelrelkey.WithTelemetry(options)))
	defer db.Close()
	sqlDB := sql.OpenDB(sqldriver.NewConnector(db))
	defer sqlDB.Close()

	users := must(relkey.Define[User](ctx, db, "user"))
	_, _ = users.Get(ctx, secret)
	must(sqlDB.ExecContext(ctx, "INSERT INTO user VALUES ('"+secret+"')"))
	_ = users.Insert(ctx, &User{secret})
	_, _ = sqlDB.ExecContext(ctx, secret+" 'unclosed")
	_ = db.Transact(ctx, func(context.Context) error { return errors.New(secret) })
	must(must(counter.New(db, "views", counter.Options{})).Add(ctx, secret, 1))

	var got []string
	for _, span := range spans.Ended() {
		set := attribute.NewSet(span.Attributes()...)
		of := func(key attribute.Key) string {
			v, _ := set.Value(key)
			return v.AsString()
		}
		got = append(got, strings.Join([]string{
			span.Name(), span.Status().Code.String(), of("error.type"), of("relkey.pattern"), of("db.query.text"),
		}, "|"))
		text := fmt.Sprint(span.Name(), set.Encoded(attribute.DefaultEncoder()), span.Status(), span.Events())
		if strings.Contains(strings.ToLower(text), secret) || span.Parent().SpanID() != request.SpanContext().SpanID() {
			t.Errorf("a span has a value or the wrong parent: %s", text)
		}
	}
	want := []string{
		"Define user|Unset|||", "Get user|Unset|ErrNotFound||", "INSERT|Unset|||INSERT INTO user VALUES (?)",
		"Insert user|Error|ErrDuplicate||", "PREPARE|Error|ErrInvalid||?", "Transact|Error|_OTHER||", "Add views|Unset||counter|",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the spans are:\n%s", strings.Join(got, "\n"))
	}

	var data metricdata.ResourceMetrics
	if err := metrics.Collect(ctx, &data); err != nil {
		t.Fatal(err)
	}
	var calls uint64
	var trips int64
	for _, m := range data.ScopeMetrics[0].Metrics {
		switch points := m.Data.(type) {
		case metricdata.Histogram[float64]:
			for _, point := range points.DataPoints {
				calls += point.Count
			}
		case metricdata.Sum[int64]:
			for _, point := range points.DataPoints {
				trips += point.Value
			}
		}
	}
	if calls != uint64(len(want)) || trips < 5 {
		t.Errorf("the metrics have %d calls and %d round trips", calls, trips)
	}
}

func TestATransactionsCallsLieUnderItsSpan(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	tracing := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	db := must(relkey.Open(t.Context(), "mem:", otelrelkey.WithTelemetry(otelrelkey.Options{TracerProvider: tracing})))
	defer db.Close()
	sqlDB := sql.OpenDB(sqldriver.NewConnector(db))
	defer sqlDB.Close()
	users := must(relkey.Define[User](t.Context(), db, "user"))

	err := db.Transact(t.Context(), func(ctx context.Context) error {
		must(sqlDB.ExecContext(ctx, "INSERT INTO user VALUES ('ann')"))
		return users.Insert(ctx, &User{"bob"})
	})
	must(users.Count(t.Context()))

	names := map[string]string{}
	for _, span := range spans.Ended() {
		names[span.SpanContext().SpanID().String()] = span.Name()
	}
	var got []string
	for _, span := range spans.Ended() {
		got = append(got, names[span.Parent().SpanID().String()]+"/"+span.Name())
	}
	want := []string{"/Define user", "Transact/INSERT", "Transact/Insert user", "/Transact", "/Count user"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the spans are %q: %v", got, err)
	}
}
