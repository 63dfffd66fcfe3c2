package pdf

import (
	"bufio"
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/rc4"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pdfcpu/pdfcpu/pkg/api"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

// crypt decrypts a file that opens without a password, as do those that only
// restrict printing or copying.
type crypt struct {
	// keys is a file of no content, for which pdfcpu has derived the same key.
	keys       *model.Context
	dictionary types.Dict
}

// unlock sets f.crypt if the file is encrypted.
func (f *File) unlock(ctx context.Context) error {
	if f.trailer["Encrypt"] == nil {
		return nil
	}
	budget := 1000
	value, err := f.inline(ctx, f.trailer["Encrypt"], &budget)
	if err != nil {
		return err
	}
	id, err := f.inline(ctx, f.trailer["ID"], &budget)
	if err != nil {
		return err
	}
	dictionary, ok := value.(types.Dict)
	if !ok {
		return errors.New("the encryption dictionary is missing")
	}
	empty := emptyFile(dictionary, id)
	if err := f.meter.Charge(parsingMemory(empty)); err != nil {
		return err
	}
	keys, err := api.ReadContext(ctx, strings.NewReader(empty), configuration())
	if errors.Is(err, pdfcpu.ErrWrongPassword) {
		return ErrEncrypted
	}
	if err != nil {
		return err
	}
	f.crypt = &crypt{keys: keys, dictionary: dictionary}
	return nil
}

// inline replaces the references within a value by what they refer to. It visits
// at most budget values, since references may loop.
func (f *File) inline(ctx context.Context, value types.Object, budget *int) (types.Object, error) {
	*budget--
	if *budget < 0 {
		return nil, errors.New("the encryption dictionary is too large")
	}
	value, err := f.resolve(ctx, value)
	switch v := value.(type) {
	case types.Dict:
		for key := range v {
			if v[key], err = f.inline(ctx, v[key], budget); err != nil {
				break
			}
		}
	case types.Array:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = f.inline(ctx, v[i], budget)
		}
	}
	return value, err
}

// emptyFile is for pdfcpu, which derives a key only as it reads a whole file.
func emptyFile(encryption types.Dict, id types.Object) string {
	const header, catalog = "%PDF-1.7\n", "1 0 obj\n<</Type/Catalog>>\nendobj\n"
	objects := header + catalog + "2 0 obj\n" + encryption.PDFString() + "\nendobj\n"
	trailer := types.Dict{"Size": types.Integer(3), "Root": *types.NewIndirectRef(1, 0), "Encrypt": *types.NewIndirectRef(2, 0)}
	if id != nil {
		trailer["ID"] = id
	}
	return fmt.Sprintf("%sxref\n0 3\n0000000000 65535 f \n%010d 00000 n \n%010d 00000 n \ntrailer\n%s\nstartxref\n%d\n%%%%EOF\n",
		objects, len(header), len(header+catalog), trailer.PDFString(), len(objects))
}

// forStrings returns nil if an object's strings are not encrypted.
func (c *crypt) forStrings(number, generation int) *objectCipher {
	if c == nil {
		return nil
	}
	return c.cipher(number, generation, c.dictionary["StrF"])
}

// forStream returns nil if a stream's data is not encrypted.
func (c *crypt) forStream(number, generation int, s types.StreamDict) *objectCipher {
	kind := s.Dict["Type"]
	if c == nil || kind == types.Name("XRef") || kind == types.Name("Metadata") && !c.keys.E.Emd {
		return nil
	}
	if len(s.FilterPipeline) > 0 && s.FilterPipeline[0].Name == "Crypt" {
		return c.cipher(number, generation, s.FilterPipeline[0].DecodeParms["Name"])
	}
	return c.cipher(number, generation, c.dictionary["StmF"])
}

// cipher follows section 7.6.2 of ISO 32000. Crypt filters came with version 4.
func (c *crypt) cipher(number, generation int, cryptFilter types.Object) *objectCipher {
	isAES := false
	if c.keys.E.V >= 4 {
		name, _ := cryptFilter.(types.Name)
		method, _ := c.dictionary.DictEntry("CF").DictEntry(name.Value())["CFM"].(types.Name)
		if method == "" || method == "None" {
			return nil
		}
		isAES = method != "V2"
	}
	key := c.keys.EncKey
	if c.keys.E.R >= 5 {
		return &objectCipher{key: key, isAES: isAES}
	}
	seed := append(slices.Clone(key), byte(number), byte(number>>8), byte(number>>16), byte(generation), byte(generation>>8))
	if isAES {
		seed = append(seed, "sAlT"...)
	}
	sum := md5.Sum(seed)
	return &objectCipher{key: sum[:min(len(key)+5, len(sum))], isAES: isAES}
}

// An objectCipher decrypts the strings or the stream of one object.
type objectCipher struct {
	key   []byte
	isAES bool
}

// decrypt returns as much as can be decrypted.
func (c *objectCipher) decrypt(encrypted []byte) []byte {
	plain, _ := io.ReadAll(c.reader(bytes.NewReader(encrypted)))
	return plain
}

func (c *objectCipher) reader(encrypted io.Reader) io.Reader {
	if c.isAES {
		return &aesReader{key: c.key, in: bufio.NewReader(encrypted)}
	}
	keystream, _ := rc4.NewCipher(c.key) // it takes any key of 1 to 256 bytes
	return cipher.StreamReader{S: keystream, R: encrypted}
}

// aesReader decrypts CBC blocks that follow their initialisation vector.
type aesReader struct {
	key   []byte
	in    *bufio.Reader
	mode  cipher.BlockMode
	block [aes.BlockSize]byte
	plain []byte // what is left of block
}

func (r *aesReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if len(r.plain) == 0 {
			err = r.nextBlock()
		}
		copied := copy(p[n:], r.plain)
		r.plain = r.plain[copied:]
		n += copied
	}
	return n, err
}

func (r *aesReader) nextBlock() error {
	if _, err := io.ReadFull(r.in, r.block[:]); err != nil {
		return err
	}
	if r.mode == nil {
		block, err := aes.NewCipher(r.key)
		if err == nil {
			r.mode = cipher.NewCBCDecrypter(block, r.block[:])
		}
		return err
	}
	r.mode.CryptBlocks(r.block[:], r.block[:])
	r.plain = r.block[:]
	ahead, _ := r.in.Peek(1) // an error comes again with the next block
	if padding := int(r.block[aes.BlockSize-1]); len(ahead) == 0 && padding <= aes.BlockSize {
		r.plain = r.plain[:aes.BlockSize-padding]
	}
	return nil
}
