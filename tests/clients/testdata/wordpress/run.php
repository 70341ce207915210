<?php
// Runs one step, install, use or upgrade, in the WordPress at the given path.
[, $wordpress, $step] = $argv;

define('ABSPATH', "$wordpress/");
define('DB_HOST', '127.0.0.1:' . getenv('DB_PORT'));
define('DB_USER', 'root');
define('DB_PASSWORD', getenv('DB_PASSWORD'));
define('DB_NAME', getenv('DB_NAME'));
define('DB_CHARSET', 'utf8mb4');
define('DB_COLLATE', '');
define('WP_INSTALLING', $step != 'use');
define('WP_SITEURL', 'http://blog.invalid');
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
$_SERVER += ['HTTP_HOST' => 'blog.invalid', 'REMOTE_ADDR' => '127.0.0.1', 'SERVER_PROTOCOL' => 'HTTP/1.1'];

// The test sends no mail and makes no request.
require ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn() => new WP_Error('offline'));

// WordPress writes each database error to this log.
ini_set('error_log', '/dev/stdout');
require ABSPATH . 'wp-settings.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

function show($what, $value) {
    echo $what, ': ', json_encode($value, JSON_UNESCAPED_UNICODE), "\n";
}

function titles($query) {
    $found = new WP_Query($query);
    return [$found->found_posts, wp_list_pluck($found->posts, 'post_title')];
}

if ($step == 'install') {
    wp_install('Blog', 'ada', 'ada@blog.invalid', true, '', 'secret');
    show('tables', $wpdb->get_col('SHOW TABLES'));
    show('character set', [$wpdb->charset, $wpdb->collate, $wpdb->get_col_charset($wpdb->posts, 'post_title')]);
}

if ($step == 'use') {
    wp_set_current_user(1);
    show('login', wp_authenticate('ADA', 'secret')->ID);
    $category = wp_create_category('Drinks');
    foreach (['Green tea 🍵', 'Black tea', "Café O'Brien"] as $i => $title) {
        $post = wp_insert_post([
            'post_title' => $title, 'post_content' => "All about $title", 'post_status' => 'publish',
            'post_date' => '2020-0' . ($i + 1) . '-15 10:00:00', 'post_category' => [$category], 'tags_input' => ['hot', "tag$i"],
            'meta_input' => ['price' => 12 - 4 * $i],
        ]);
        $comment = wp_new_comment([
            'comment_post_ID' => $post, 'comment_content' => "Comment $i", 'user_id' => 1, 'comment_author' => 'ada',
            'comment_author_email' => 'ada@blog.invalid', 'comment_author_url' => '',
        ]);
        show('published', [$post, $comment, get_post($post)->post_name, get_comments_number($post)]);
    }
    wp_update_post(['ID' => $post, 'post_content' => 'No tea here']);
    show('draft', wp_insert_post(['post_title' => 'Draft']));
    show('search', titles(['s' => 'tea', 'posts_per_page' => 2]));
    show('accents', titles(['s' => 'cafe']));
    show('terms', titles(['tag' => 'hot+tag1', 'cat' => $category]));
    show('meta', titles(['meta_key' => 'price', 'orderby' => 'meta_value_num',
        'meta_query' => [['key' => 'price', 'value' => [5, 20], 'compare' => 'BETWEEN', 'type' => 'NUMERIC']]]));
    show('dates', titles(['year' => 2020, 'monthnum' => 2]));
    show('archives', substr_count(wp_get_archives(['echo' => false]), '2020'));
    [$m, $monthnum, $year] = ['', 2, 2020];
    show('calendar', substr_count(get_calendar(true, false), '<a '));
    show('comments', wp_list_pluck(get_comments(['search' => 'Comment ', 'orderby' => 'comment_ID']), 'comment_ID'));
    show('tags', wp_list_pluck(get_terms(['taxonomy' => 'post_tag']), 'count', 'name'));
    show('counts', [wp_count_posts()->publish, wp_count_comments()->approved, count_users()['total_users']]);
    show('users', wp_list_pluck(get_users(['search' => 'ad*', 'has_published_posts' => true]), 'user_login'));
    set_transient('old', 1, 1);
    update_option('_transient_timeout_old', 1);
    delete_expired_transients(true);
    show('transients', $wpdb->get_var("SELECT COUNT(*) FROM $wpdb->options WHERE option_name LIKE '%transient%old'"));
    show('deleted', wp_delete_post($post, true)->post_title);
}

if ($step == 'upgrade') {
    show('nothing to do', dbDelta(wp_get_db_schema()));
    $wpdb->query("ALTER TABLE $wpdb->posts DROP INDEX type_status_date, DROP post_mime_type, MODIFY post_password varchar(20)");
    show('changes', dbDelta(wp_get_db_schema()));
    update_option('db_version', 38590);
    wp_upgrade();
    show('version', get_option('db_version') == $wp_db_version);
    show('posts', $wpdb->get_results("DESCRIBE $wpdb->posts", ARRAY_N));
}
