// ---- The variants ----
//
// -DKGEN_ONLY -DKGEN_name compiles one of them alone. Without constants it takes any call.

#ifndef KGEN_CONSTANTS
#define KGEN_CONSTANTS
#endif
#ifdef KGEN_SPECIALIZED
#define RESIDENT(blocks) blocks
#else
#define RESIDENT(blocks) 1  // options that are arguments take more registers
#endif
{{range .Dtypes}}
{{- if .Quantized}}{{template "layout.cuh" .}}
{{- else}}
typedef {{fieldType .ABI}} dtype_{{.Name}};
{{- end}}
{{- end}}
static_assert(sizeof({{camelcase .Family}}Args) == {{(first .Variants).ArgumentBytes}}, "the ArgumentBytes that the variants register");
{{range .Variants}}
#if !defined(KGEN_ONLY) || defined(KGEN_{{.Name}})
extern "C" __global__ void __launch_bounds__({{.Block}}, RESIDENT({{.Resident}})) {{.Name}}(const {{camelcase $.Family}}Args given) {
    {{camelcase $.Family}}Args a = given;
    KGEN_CONSTANTS
    {{.Operation}}<{{$.TemplateArguments .}}>(a);
}
#endif
{{end -}}
