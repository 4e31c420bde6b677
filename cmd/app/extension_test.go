package app

import (
	"strings"
	"testing"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/xfr/builtin"
)

func TestWeirsComponentsWouldPassAsAnExtension(t *testing.T) {
	if _, err := extend(nil, []Extension{{Components: catalog.All()}}); err != nil {
		t.Error(err)
	}
}

func TestUnfitExtensionsAreRefused(t *testing.T) {
	bind := func(*components.Binding) components.Component { return nil }
	component := func(d components.Descriptor) Extension { return Extension{Components: []*components.Descriptor{&d}} }
	function := func(f builtin.Function) Extension { return Extension{Functions: []*builtin.Function{&f}} }
	upcase, _ := builtin.Find("string_upcase")
	for want, e := range map[string]Extension{
		`component "sort": that kind already exists`:      component(components.Descriptor{Kind: "sort", Bind: bind}),
		`component "my sort": its Kind must be a name`:    component(components.Descriptor{Kind: "my sort", Bind: bind}),
		`component "mine": it has no Bind`:                component(components.Descriptor{Kind: "mine"}),
		`already has the setting condition`:               component(components.Descriptor{Kind: "mine", Bind: bind, Settings: []components.Setting{{Name: "condition"}}}),
		`function "string_upcase": that function already`: function(*upcase),
		`function "2x": its Name must be a name`:          function(builtin.Function{Name: "2x", Bind: upcase.Bind}),
		`function "mine": it has no Bind`:                 function(builtin.Function{Name: "mine"}),
	} {
		if _, err := extend(catalog.All(), []Extension{e}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
