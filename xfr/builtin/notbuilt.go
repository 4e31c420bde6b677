package builtin

const (
	useLookupFile = "declare a lookup_file in the graph and search it with lookup"
	useJSONGet    = "read each value with json_get and assign it to a field"
	useRunProgram = "pass the records through a run_program component"
	useStaticCode = "formats and transforms are fixed when the graph compiles; write them to a file first"
	useNoPorts    = "write to the port in any case, and connect it to trash if it is not wanted"
)

// NotBuilt maps the names of Ab Initio functions that Weir lacks to what to do instead.
var NotBuilt = map[string]string{
	"lookup_load":       useLookupFile,
	"lookup_unload":     useLookupFile,
	"lookup_not_loaded": useLookupFile,
	"lookup_create":     useLookupFile,
	"lookup_add":        useLookupFile,
	"lookup_range":      "give the lookup_file an interval key",

	"from_json": useJSONGet,
	"to_xml":    "build the text with string_concat or printf",
	"from_xml":  "pick values out with re_get_matches, or convert the file with run_program",

	"multistring_get_part":     "use string_split",
	"canonical_representation": "use string_representation or to_json",
	"reinterpret":              "use reinterpret_as",
	"is_present":               "use is_defined",
	"is_failure":               "use is_error",
	"last_error":               "read the message from the error port, or from error_info in a hook",
	"apply":                    "use a for expression",
	"deflate":                  "give the output file a name that ends in .gz or .zst",
	"inflate":                  "give the input file a name that ends in .gz or .zst",
	"encrypt_aes":              useRunProgram,
	"decrypt_aes":              useRunProgram,

	"configuration_value":             "use a parameter, as $NAME",
	"this_host_name":                  "pass the name in as a parameter",
	"this_partition_path":             "use this_partition",
	"number_of_downstream_partitions": "use number_of_partitions",
	"input_connected":                 "test the input record with is_defined",
	"output_connected":                useNoPorts,
	"multifile_information":           "use file_information on each partition, or weir m_ls",
	"sleep_for_microseconds":          useRunProgram,

	"eval":           useStaticCode,
	"read_type":      useStaticCode,
	"read_transform": useStaticCode,
	"record_info":    useStaticCode,
	"type_info":      useStaticCode,
	"make_field":     useStaticCode,
	"add_field":      useStaticCode,
	"add_fields":     useStaticCode,
	"make_transform": useStaticCode,
	"make_rule":      useStaticCode,
	"add_rule":       useStaticCode,
	"add_rules":      useStaticCode,
}
