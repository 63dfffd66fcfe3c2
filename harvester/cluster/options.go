package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/config"
)

// encodeOptions writes the options for the workers. A secret stays in its file,
// which every worker must have under the same path.
func encodeOptions(options harvester.Options) ([]byte, error) {
	portable, err := config.ForWorkers(options)
	if err != nil {
		return nil, err
	}
	return json.Marshal(portable)
}

func decodeOptions(encoded []byte) (o harvester.Options, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return o, fmt.Errorf("the harvest was planned by a newer Sheaf (%w); upgrade this worker", err)
	}
	return o, nil
}
