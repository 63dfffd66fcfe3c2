<?php
// Usage: call.php FUNCTION ARGUMENTS. The arguments and the result are JSON.

// Constants, because a CMS overwrites global variables as it loads.
define('CALLED_FUNCTION', $argv[1]);
define('CALLED_ARGUMENTS', json_decode($argv[2], true) ?? []);

require __DIR__ . '/image.php';
require __DIR__ . '/api.php';

$result = call_user_func_array(CALLED_FUNCTION, CALLED_ARGUMENTS);
if ($result instanceof WP_Error) {
    fwrite(STDERR, $result->get_error_message());
    exit(1);
}
echo json_encode($result, JSON_THROW_ON_ERROR);
