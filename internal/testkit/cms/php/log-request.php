<?php
// Runs before each request's script, so a request is logged before it is answered.
file_put_contents(__DIR__ . '/requests.log', $_SERVER['REQUEST_URI'] . "\n", FILE_APPEND | LOCK_EX);
