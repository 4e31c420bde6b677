// Package catalog lists the components that come with Weir.
package catalog

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/components/combine"
	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/components/file"
	"github.com/weir/weir/components/glue"
	"github.com/weir/weir/components/group"
	"github.com/weir/weir/components/order"
	"github.com/weir/weir/components/parquetfile"
	"github.com/weir/weir/components/reshape"
	"github.com/weir/weir/components/route"
	"github.com/weir/weir/components/table"
	"github.com/weir/weir/components/transform"
	"github.com/weir/weir/components/warehouse"
)

// Family is a group of components with a reference page of its own.
type Family struct {
	Name, Title string
	Components  []*components.Descriptor
}

// Families returns the components by family.
func Families() []Family {
	return []Family{
		{"file", "Files", []*components.Descriptor{
			dataset.Reading(parquetfile.Reading(file.Input)),
			dataset.Writing(parquetfile.Writing(file.Output)),
			dataset.IntermediateFile(dataset.Writing(parquetfile.Writing(file.Output))),
		}},
		{"table", "Databases", []*components.Descriptor{
			table.Input,
			table.Output,
			table.Update,
			table.RunSQL,
			table.Truncate,
			table.Join,
			table.Lookup(combine.BindLookup),
		}},
		{"transform", "Transforming records", []*components.Descriptor{
			transform.FilterByExpression,
			transform.Reformat,
			transform.Switch,
			transform.Modify,
			transform.RedefineFormat,
			transform.ValidateRecords,
		}},
		{"reshape", "Reshaping", []*components.Descriptor{
			reshape.Normalize,
			reshape.Denormalize,
			reshape.Pivot,
			reshape.VerticalPivot,
			reshape.Fuse,
			reshape.KeyChange,
		}},
		{"order", "Sorting", []*components.Descriptor{
			order.Sort,
			order.SortWithinGroups,
			order.Merge,
			order.CheckOrder,
		}},
		{"group", "Groups", []*components.Descriptor{
			group.Rollup,
			group.Scan,
			group.Dedup,
		}},
		{"combine", "Joins and lookups", []*components.Descriptor{
			combine.Join,
			combine.MergeUpdates,
			combine.LookupFile(file.Input),
			combine.Lookup,
			combine.WriteLookup,
		}},
		{"warehouse", "Warehouse", []*components.Descriptor{
			warehouse.ChangeCapture,
			warehouse.ChangeApply,
			warehouse.Difference,
			warehouse.CompareRecords,
			warehouse.Checksum,
			warehouse.SlowlyChangingDimension,
			warehouse.AssignKeys,
			warehouse.SurrogateKey,
			warehouse.AssertTotals,
		}},
		{"route", "Partitions and routing", []*components.Descriptor{
			route.PartitionByKey,
			route.PartitionByRoundRobin,
			route.PartitionByExpression,
			route.PartitionByRange,
			route.FindSplitters,
			route.PartitionByPercentage,
			route.PartitionWithLoadBalance,
			route.PartitionAtRandom,
			route.Broadcast,
			route.Gather,
			route.Concatenate,
			route.Interleave,
			route.Replicate,
			route.LeadingRecords,
			route.Trash,
		}},
		{"glue", "Test data, programs and many files", []*components.Descriptor{
			glue.GenerateRecords,
			glue.CreateData,
			glue.Head,
			glue.Tail,
			glue.Sample,
			glue.Peek,
			glue.RunProgram(file.Input, file.Output),
			glue.ReadMultipleFiles(file.Input),
			glue.WriteMultipleFiles,
			glue.GatherLogs(file.Output),
		}},
	}
}

// All returns every component.
func All() []*components.Descriptor {
	var all []*components.Descriptor
	for _, family := range Families() {
		all = append(all, family.Components...)
	}
	return all
}
