package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
)

// printResult prints a command's result for a program, or its text for a person.
func printResult[T any](asJSON bool, result T, text string) error {
	if asJSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	_, err := fmt.Println(text)
	return err
}

// writeNew makes a file that has its name only once it is whole.
func writeNew(name string, write func(*os.File) error) error {
	if _, err := os.Lstat(name); err == nil {
		return fmt.Errorf("%s exists; remove it, or choose another name", name)
	}
	draft, err := os.Create(fmt.Sprintf("%s.%d.part", name, os.Getpid()))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	err = write(draft)
	if err == nil {
		err = draft.Sync()
	}
	if err := cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}
