package pdf

import (
	"strings"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// A keeper copies parsed values and charges for them. As pdfcpu returns them,
// their names and strings would keep alive all the text that they were cut from.
type keeper struct {
	meter *memory.Meter
	// names holds each name once.
	names map[string]types.Object
	// cipher is nil unless strings are encrypted.
	cipher *objectCipher
}

func newKeeper(meter *memory.Meter) *keeper {
	return &keeper{meter: meter, names: map[string]types.Object{}}
}

func (k *keeper) decrypting(cipher *objectCipher) *keeper {
	return &keeper{meter: k.meter, names: k.names, cipher: cipher}
}

// What Go takes for each kind of value, in bytes.
const (
	slotMemory      = 16
	smallDictMemory = 336
	dictEntryMemory = 42 // and up to as much again, since a map grows by doubling
	nameMemory      = 112
)

func (k *keeper) keep(value types.Object) (types.Object, error) {
	switch v := value.(type) {
	case nil, types.Boolean:
		return v, nil
	case types.Dict:
		return k.keepDict(v)
	case types.Array:
		return k.keepArray(v)
	case types.Name:
		return k.keepName(string(v))
	case types.StringLiteral:
		if k.cipher != nil {
			encrypted, _ := types.Unescape(string(v)) // a damaged string is empty
			return k.keepDecrypted(encrypted)
		}
		return types.StringLiteral(strings.Clone(string(v))), k.chargeString(len(v))
	case types.HexLiteral:
		if k.cipher != nil {
			encrypted, _ := v.Bytes() // as above
			return k.keepDecrypted(encrypted)
		}
		return types.HexLiteral(strings.Clone(string(v))), k.chargeString(len(v))
	}
	return value, k.meter.Charge(slotMemory)
}

// chargeString allows for the decoded copy that its reader makes.
func (k *keeper) chargeString(length int) error {
	return k.meter.Charge(2*slotMemory + 2*int64(length))
}

func (k *keeper) keepDecrypted(encrypted []byte) (types.Object, error) {
	escaped, err := types.Escape(string(k.cipher.decrypt(encrypted)))
	if err != nil {
		return nil, err
	}
	return types.StringLiteral(*escaped), k.chargeString(len(*escaped))
}

func (k *keeper) keepName(name string) (types.Object, error) {
	if known, found := k.names[name]; found {
		return known, nil
	}
	name = strings.Clone(name)
	k.names[name] = types.Name(name)
	return k.names[name], k.meter.Charge(nameMemory + int64(len(name)))
}

func (k *keeper) keepArray(array types.Array) (_ types.Object, err error) {
	if err := k.meter.Charge(slotMemory * int64(2+len(array))); err != nil {
		return nil, err
	}
	kept := make(types.Array, len(array))
	for i, item := range array {
		if kept[i], err = k.keep(item); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

func (k *keeper) keepDict(dict types.Dict) (types.Object, error) {
	bytes := int64(smallDictMemory)
	if len(dict) > 8 {
		bytes = 2 * dictEntryMemory * int64(len(dict))
	}
	if err := k.meter.Charge(bytes); err != nil {
		return nil, err
	}
	kept := make(types.Dict, len(dict))
	for key, item := range dict {
		keptKey, err := k.keepName(key)
		if err != nil {
			return nil, err
		}
		name, _ := keptKey.(types.Name)
		if kept[string(name)], err = k.keep(item); err != nil {
			return nil, err
		}
	}
	return kept, nil
}
