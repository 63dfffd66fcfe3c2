<?php
// WP_HTTP_BLOCK_EXTERNAL still allows requests to the site's own host name,
// such as the installer's test of permalinks. That name is not on loopback.
add_filter('pre_http_request', fn () => new WP_Error('offline', 'This site makes no requests.'));
add_filter('pre_wp_mail', '__return_true');
