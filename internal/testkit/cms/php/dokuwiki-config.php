<?php
$conf['title'] = 'Town wiki';
$conf['baseurl'] = '{url}';
$conf['savedir'] = DOKU_INC . 'data';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';

// Treat the pages as old ones. For five days after an edit, DokuWiki would mark
// a page noindex,nofollow, and a crawl would end at the start page.
$conf['indexdelay'] = 0;

$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
