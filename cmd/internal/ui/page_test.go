package ui_test

import (
	"os"
	"strings"
	"testing"
)

const markup = `<img src=x onerror="document.title='run'"><b>bold</b>`

func TestPage(t *testing.T) {
	b, s := startBrowser(t), startSite(t)
	b.send("Page.navigate", object{"url": s.url})
	// Each step goes on from the one before.
	for _, step := range []func(*browser, *site){openAndRun, editSetting, failWatchAndResume, viewData, editFile, stopAndRollBack, viewHistory, viewLargeGraph} {
		step(b, s)
	}
}

func (b *browser) seeAsText(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	if b.eval(`document.title === "run" || !!document.querySelector("main :is(img, td b, td i:not([title]))")`) == true {
		b.t.Fatalf("%s was taken as HTML", text)
	}
}

func openAndRun(b *browser, s *site) {
	b.see(".box", "largest_first")
	if address := b.eval("location.href").(string); strings.Contains(address, s.token) {
		b.t.Errorf("the token stays in the address %s", address)
	}
	b.retype("input[name=MIN_QTY]", "", "5")
	b.click("button.primary", "Run")
	b.see("header .pill", "done")
	b.see(".count", "10")
	b.see("nav a", "totals.csv")
	b.shoot("graph")
	if totals := s.read("data/serial/out/totals.csv"); !strings.Contains(totals, "north,1,223.93") {
		b.t.Errorf("the parameter had no effect:\n%s", totals)
	}
	b.click(".box", "orders")
	b.click("button", "View data")
	b.see(".drawer td", "SHIPPED")
	b.shoot("component")
	b.click(".box", "output_file left_out")
	b.click("button", "View data")
	b.see(".drawer .chips", "left_out")
	b.see(".drawer td", "SHIPPED")
}

func editSetting(b *browser, s *site) {
	const field = "textarea[aria-label=select_expr]"
	before := s.read("mp/nightly.graph")
	b.click("nav a", "nightly.graph")
	b.click(".box", "filter_by_expression large")
	b.retype(field, "", "`amount")
	b.see(".inspector .fault", "never closed")
	b.retype(field, "", "`amuont > 0`")
	b.see(".inspector .fault", "amuont")
	b.see(".box.faulty", "large")
	b.shoot("problem")
	b.retype(field, "", "`amount >= 10 * $LEAST`")
	b.see(".sound", "No problems")
	s.expect("mp/nightly.graph", before)
	b.click("button", "Save")
	b.await("!" + finding("button", "Save"))
	s.expect("mp/nightly.graph", strings.Replace(before, "$LEAST`", "10 * $LEAST`", 1))
}

func failWatchAndResume(b *browser, s *site) {
	b.click(".flow", "payments.out to large.in")
	b.click("button", "Add watcher")
	b.click("button.primary", "Run")
	b.see("header .pill", "failed")
	b.see(".drawer pre", "division by zero")
	b.see(".box.faulty", "by_branch")
	b.shoot("failed")
	journal := s.read("data/serial/out/journal.dat")
	if strings.Count(journal, "\n") != 4 {
		b.t.Fatalf("the first phase committed:\n%s", journal)
	}

	b.click(".tab", "Watchers")
	b.seeAsText(".drawer td", markup)
	b.see(".drawer td", "12345678901234567890123")
	b.shoot("watcher")
	b.click(".tab", "Rejects")
	b.seeAsText(".drawer td", "<i>lots</i>")
	b.shoot("rejects")

	b.click(".box", "by_branch")
	b.retype(`textarea[aria-label="xfr/branch.xfr"]`, "(count(1) - 1)", "count(1)")
	b.see(".unsaved", "1 unsaved file")
	b.shoot("transform")
	b.click("button.primary", "Resume")
	b.see("header .pill", "done")
	s.expect("data/serial/out/journal.dat", journal)
	if totals := s.read("data/serial/out/branches.csv"); !strings.Contains(totals, "237.50") {
		b.t.Errorf("the resumed job wrote:\n%s", totals)
	}
	b.see(".skew", "skew")
	b.click(".flow", "spread.out to by_branch.in")
	b.click(".tab", "Flows")
	b.see(".inspector .bars", "")
	b.shoot("resumed")
}

func viewData(b *browser, _ *site) {
	b.click("nav a", "payments.dat")
	b.see("h1", "payments.dat")
	b.seeAsText("td", markup)
	b.see(".misfits", "record 5, field amount")
	b.shoot("data")
	choose := func(value string) {
		b.eval(`Object.assign(document.querySelector("select"), {value: "` + value + `"}).dispatchEvent(new Event("change"))`)
	}
	choose(":text")
	b.seeAsText("pre", markup)
	choose(":bytes")
	b.see("pre", "31 7c 6e 6f")
	b.shoot("bytes")
}

func editFile(b *browser, s *site) {
	const field = `textarea[aria-label="mp/nightly.graph"]`
	b.click("nav a", "nightly.graph")
	b.click(".switch a", "Text")
	b.retype(field, "trash small", "trahs small")
	b.see(".fault", "did you mean trash")
	b.see(".lines .faulty", "trahs")
	b.shoot("text")
	theirs := s.read("mp/nightly.graph") + "// changed in another editor\n"
	s.write("mp/nightly.graph", theirs)
	b.click("button", "Save")
	b.see("#notice", "has changed since it was loaded")
	s.expect("mp/nightly.graph", theirs)
	b.click("button", "Discard")
	b.click("dialog button", "Discard changes")
	b.see(".lines", "changed in another editor")
}

func stopAndRollBack(b *browser, s *site) {
	b.click("nav a", "waiting.graph")
	b.see(".box", "run_program wait")
	b.click("button.primary", "Run")
	b.see(".count", "10")
	b.see("header .pill", "running")
	b.shoot("running")
	for s.read("data/serial/out/copy.csv") == "" {
		b.see("header .pill", "running")
	}
	b.click("button", "Stop")
	b.see("header .pill", "stopped")
	b.click("button", "Roll back")
	b.shoot("confirm")
	b.click("dialog button", "Undo the job")
	b.see("header .pill", "rolled back")
	s.expect("data/serial/out/copy.csv", "")
}

func viewHistory(b *browser, _ *site) {
	b.click("nav a", "Run history")
	b.see(".runs td", "resumed at phase 1")
	b.click(".runs tr:nth-child(3) a", "")
	b.see(".report .error", "division by zero")
	b.shoot("history")
	b.click(".tab", "Log")
	b.see(".report pre", "phase 0 committed")
}

func viewLargeGraph(b *browser, s *site) {
	text, err := os.ReadFile("../../../graph/draw/testdata/warehouse.graph")
	must(b.t, err)
	s.write("mp/warehouse.graph", string(text))
	b.eval(`location.hash = "view=graph&path=mp/warehouse.graph"`)
	b.see(".box", "clean_loans.valid")
	b.shoot("large")
	b.click(".box", "clean_loans.valid")
	b.see(".caution", "every use of the subgraph cleanse")
	b.see(".editor", "id > 0")
	b.shoot("subgraph")
}
