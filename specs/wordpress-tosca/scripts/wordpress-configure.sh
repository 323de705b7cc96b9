#!/bin/bash
# Points WordPress at its database and, before anyone can reach it, makes its tables and its first user.
set -euo pipefail

settings=/etc/wordpress/config-default.php
install -m 640 -g www-data /dev/null "$settings.new"
php >"$settings.new" <<'PHP'
<?php
$settings = ['WP_CONTENT_DIR' => '/var/lib/wordpress/wp-content', 'WP_HOME' => getenv('URL'), 'WP_SITEURL' => getenv('URL')];
foreach (['DB_HOST', 'DB_NAME', 'DB_USER', 'DB_PASSWORD'] as $name) {
    $settings[$name] = getenv($name);
}
echo "<?php\n";
foreach ($settings as $name => $value) {
    echo "define('$name', ", var_export($value, true), ");\n";
}
PHP
mv "$settings.new" "$settings"

php <<'PHP'
<?php
define('WP_INSTALLING', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
$_SERVER['HTTP_HOST'] = parse_url(getenv('URL'), PHP_URL_HOST);
function wp_new_blog_notification() {}
// WordPress ends with status 0 when it cannot reach its database.
register_shutdown_function(function () { defined('SET_UP') || exit(1); });
require '/usr/share/wordpress/wp-load.php';
require '/usr/share/wordpress/wp-admin/includes/upgrade.php';
if (!is_blog_installed()) {
    wp_install(getenv('TITLE'), 'admin', getenv('ADMIN_EMAIL'), false, '', wp_slash(getenv('ADMIN_PASSWORD')));
}
update_option('blogname', getenv('TITLE'));
define('SET_UP', true);
PHP

install -m 644 wordpress.conf /etc/apache2/sites-available/wordpress.conf
VERSION=$(dpkg-query -W -f '${Version}' wordpress)
export VERSION
