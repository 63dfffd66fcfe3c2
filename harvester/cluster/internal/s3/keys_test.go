package s3

import "testing"

// It only chooses a source, and asks none.
func TestOnlyAmazonGetsAnInstancesKeysByDefault(t *testing.T) {
	for _, name := range []string{
		"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
		"AWS_EC2_METADATA_DISABLED", "AWS_EC2_METADATA_SERVICE_ENDPOINT",
	} {
		t.Setenv(name, "")
	}
	for host, want := range map[string]bool{
		"s3.amazonaws.com": true, "s3.cn-north-1.amazonaws.com.cn": true,
		"127.0.0.1": false, "s3.example": false, "s3.amazonaws.com.example": false,
	} {
		if got := roleSource(host) != nil; got != want {
			t.Errorf("for %s the instance is a source: %t, want %t", host, got, want)
		}
	}
}
