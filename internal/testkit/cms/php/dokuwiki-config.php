<?php
$conf['title'] = 'Town wiki';
$conf['baseurl'] = '{url}';
$conf['savedir'] = DOKU_INC . 'data';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';

$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
