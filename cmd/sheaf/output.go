package main

import (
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
