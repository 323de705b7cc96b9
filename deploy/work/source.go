package work

// Source says how to read the spec again. Its paths are relative to the folder that the state belongs to.
type Source struct {
	Specs       []string `json:"specs,omitempty"`
	Catalogs    []string `json:"catalogs,omitempty"`
	Profiles    []string `json:"profiles,omitempty"`
	EnvFiles    []string `json:"env_files,omitempty"`
	Sizes       []string `json:"sizes,omitempty"`
	InputFiles  []string `json:"input_files,omitempty"`
	Inputs      []string `json:"inputs,omitempty"` // only their names, since the values may be secret
	AllowRemote bool     `json:"allow_remote,omitempty"`
	Local       bool     `json:"local,omitempty"`
	Digest      string   `json:"digest,omitempty"` // of the files that were read, but for those of variables
}
